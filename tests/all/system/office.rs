//! What stands between an office and its servers: a proxy, and an authority of its own.

use std::sync::Arc;

use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::io::{
    self, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

pub(super) struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub(super) fn new(name: &str) -> Authority {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        Authority(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub(super) fn pem(&self) -> String {
        self.0.pem()
    }

    fn acceptor(&self, host: &str) -> TlsAcceptor {
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new([host.to_owned()]).unwrap();
        let chain = vec![params.signed_by(&key, &self.0).unwrap().der().clone()];
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        #[allow(deprecated, reason = "it is the provider that the host is built with")]
        let config = ServerConfig::builder().with_no_client_auth();
        TlsAcceptor::from(Arc::new(config.with_single_cert(chain, key.into()).unwrap()))
    }
}

/// Listens on a loopback port, and passes each connection on to one other loopback port, whatever
/// it is asked for. It stops when dropped.
pub(super) struct Relay {
    pub(super) port: u16,
    asked: Asked,
    task: AbortHandle,
}

type Asked = Arc<Mutex<Vec<String>>>;

impl Relay {
    /// Speaks TLS as `host`.
    pub(super) async fn tls(authority: &Authority, host: &str, onward: u16) -> Relay {
        let acceptor = authority.acceptor(host);
        Relay::start(move |stream, _| {
            let accepting = acceptor.accept(stream);
            async move { pass_on(accepting.await?, onward).await }
        })
        .await
    }

    /// An HTTP proxy. A refusal quotes the request, as real proxies' error pages do.
    pub(super) async fn proxy(status: u16, onward: u16) -> Relay {
        Relay::start(move |stream, asked| async move {
            let mut stream = BufReader::new(stream);
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).await? > 0 {}
            asked.lock().push(head.clone());
            if status != 200 {
                let page = format!("content-length: {}\r\n\r\n{head}", head.len());
                return stream.write_all(format!("HTTP/1.1 {status} -\r\n{page}").as_bytes()).await;
            }
            stream.write_all(b"HTTP/1.1 200 -\r\n\r\n").await?;
            pass_on(stream, onward).await
        })
        .await
    }

    /// A SOCKS 5 proxy that wants a password, and is asked for hosts by name.
    pub(super) async fn socks(onward: u16) -> Relay {
        Relay::start(move |mut stream, asked| async move {
            stream.read_u8().await?;
            counted(&mut stream).await?;
            stream.write_all(&[5, 2]).await?;
            stream.read_u8().await?;
            let user = counted(&mut stream).await?;
            let password = counted(&mut stream).await?;
            stream.write_all(&[1, 0]).await?;
            stream.read_u32().await?;
            let host = counted(&mut stream).await?;
            let port = stream.read_u16().await?;
            asked.lock().push(format!("{user}:{password} {host}:{port}"));
            stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
            pass_on(stream, onward).await
        })
        .await
    }

    async fn start<Serving: Future<Output = io::Result<()>> + Send + 'static>(
        serve: impl Fn(TcpStream, Asked) -> Serving + Send + 'static,
    ) -> Relay {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let asked = Asked::default();
        let shared = Arc::clone(&asked);
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                connections.spawn(serve(stream, Arc::clone(&shared)));
            }
        });
        Relay { port, asked, task: task.abort_handle() }
    }

    /// What each client of a proxy said before its tunnel opened.
    pub(super) fn asked(&self) -> Vec<String> {
        self.asked.lock().clone()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn pass_on(mut client: impl AsyncRead + AsyncWrite + Unpin, port: u16) -> io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}

/// Reads a length and that many bytes.
async fn counted(stream: &mut TcpStream) -> io::Result<String> {
    let mut bytes = vec![0; stream.read_u8().await?.into()];
    stream.read_exact(&mut bytes).await?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
