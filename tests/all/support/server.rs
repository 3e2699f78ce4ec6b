//! An HTTP server on a loopback port of its own.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinSet};

use super::eventually;

/// It stops when dropped.
pub(crate) struct Server {
    pub(crate) port: u16,
    log: Arc<Mutex<Log>>,
    task: AbortHandle,
}

#[derive(Default)]
struct Log {
    requests: Vec<Received>,
    accepted: usize,
    closed: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Received {
    pub(crate) method: String,
    pub(crate) path: String,
    /// Names are in lower case.
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: String,
}

impl Received {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }
}

/// What the server writes, head and all.
pub(crate) enum Reply {
    /// It then closes the connection.
    Whole(String),
    /// It then waits for the client to give up.
    Stalled(String),
    /// A body follows that never ends.
    Endless,
}

impl Reply {
    pub(crate) fn text(status: u16, body: &str) -> Reply {
        let head = format!("content-length: {}\r\nconnection: close", body.len());
        Reply::Whole(format!("HTTP/1.1 {status} -\r\n{head}\r\n\r\n{body}"))
    }

    pub(crate) fn redirect(status: u16, location: &str) -> Reply {
        let head = format!("location: {location}\r\ncontent-length: 0\r\nconnection: close");
        Reply::Whole(format!("HTTP/1.1 {status} -\r\n{head}\r\n\r\n"))
    }
}

impl Server {
    pub(crate) async fn start(
        answer: impl Fn(&Received) -> Reply + Send + Sync + 'static,
    ) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let log = Arc::new(Mutex::new(Log::default()));
        let answer = Arc::new(answer);
        let shared = Arc::clone(&log);
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let log = Arc::clone(&shared);
                let answer = Arc::clone(&answer);
                log.lock().accepted += 1;
                connections.spawn(async move {
                    // It fails when the client goes away, which tests have it do.
                    drop(serve(BufReader::new(stream), &log, &*answer).await);
                    log.lock().closed += 1;
                });
            }
        });
        Server { port, log, task: task.abort_handle() }
    }

    /// The grant that reaches this server and no other.
    pub(crate) fn grant(&self) -> String {
        format!("net=127.0.0.1:{}", self.port)
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub(crate) fn requests(&self) -> Vec<Received> {
        self.log.lock().requests.clone()
    }

    /// How many it has ever accepted.
    pub(crate) fn connections(&self) -> usize {
        self.log.lock().accepted
    }

    /// Waits until it has had this many requests.
    pub(crate) async fn asked(&self, times: usize) {
        eventually(|| self.log.lock().requests.len() >= times).await;
    }

    /// Waits until no connection is open.
    pub(crate) async fn deserted(&self) {
        let is_deserted = |log: &Log| log.closed == log.accepted;
        eventually(|| is_deserted(&self.log.lock())).await;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn serve(
    mut stream: BufReader<TcpStream>,
    log: &Mutex<Log>,
    answer: &impl Fn(&Received) -> Reply,
) -> io::Result<()> {
    let request = receive(&mut stream).await?;
    let reply = answer(&request);
    log.lock().requests.push(request);
    match reply {
        Reply::Whole(text) => stream.write_all(text.as_bytes()).await,
        Reply::Stalled(text) => {
            stream.write_all(text.as_bytes()).await?;
            io::copy(&mut stream, &mut io::sink()).await.map(drop)
        }
        Reply::Endless => {
            stream.write_all(b"HTTP/1.1 200 -\r\n\r\n").await?;
            io::copy(&mut io::repeat(b'x'), &mut stream).await.map(drop)
        }
    }
}

async fn receive(stream: &mut BufReader<TcpStream>) -> io::Result<Received> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if stream.read_line(&mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut words = head.split(' ').map(str::to_owned);
    let headers = head.lines().filter_map(|line| line.split_once(": "));
    let mut request = Received {
        method: words.next().unwrap_or_default(),
        path: words.next().unwrap_or_default(),
        headers: headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect(),
        body: String::new(),
    };
    let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
    stream.take(length).read_to_string(&mut request.body).await?;
    Ok(request)
}
