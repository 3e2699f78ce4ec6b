//! A WebSocket client; start from [`Context::web_socket`].

use std::hash::{BuildHasher, RandomState};

use crate::bindings::host::{http, web};
use crate::socket::Socket;
use crate::{Context, Error, Result};

const CONTINUATION: u8 = 0;
const TEXT: u8 = 1;
const BINARY: u8 = 2;
const CLOSE: u8 = 8;
const PING: u8 = 9;
const PONG: u8 = 10;
/// The bit of the first byte for a message's last frame, and of the second for a masked one.
const FLAG: u8 = 0x80;

/// What passes over a [`WebSocket`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    /// UTF-8.
    Text(String),
    /// Any bytes.
    Binary(Vec<u8>),
}

/// An open WebSocket. Dropping it closes the connection.
#[derive(Debug)]
pub struct WebSocket {
    socket: Socket,
    unread: Vec<u8>,
    /// The kind and the start of a message that comes in several frames.
    begun: Option<(u8, Vec<u8>)>,
}

impl WebSocket {
    /// Sends one message.
    pub async fn send(&self, message: Message) -> Result {
        match message {
            Message::Text(text) => self.send_frame(TEXT, text.as_bytes()).await,
            Message::Binary(bytes) => self.send_frame(BINARY, &bytes).await,
        }
    }

    /// Waits for the next message, and answers pings meanwhile. `None` when the server closes.
    pub async fn next(&mut self) -> Result<Option<Message>> {
        let broken = |what: &str| Error::failed("EPROTO", format!("the WebSocket {what}"));
        loop {
            let Some((first, data)) = take_frame(&mut self.unread) else {
                let piece = self.socket.read().await?;
                self.unread.extend(piece.ok_or_else(|| broken("ended without a close frame"))?);
                continue;
            };
            match (first & !FLAG, &mut self.begun) {
                (CLOSE, _) => {
                    // The server need not wait for the answer.
                    let _ = self.send_frame(CLOSE, data.get(..2).unwrap_or_default()).await;
                    return Ok(None);
                }
                (PING, _) => self.send_frame(PONG, &data).await?,
                (PONG, _) => {}
                (kind @ (TEXT | BINARY), None) => self.begun = Some((kind, data)),
                (CONTINUATION, Some((_, start))) => start.extend(data),
                _ => return Err(broken("has a frame of an unexpected kind")),
            }
            let is_last = first & FLAG != 0 && first & !FLAG < CLOSE;
            match self.begun.take_if(|_| is_last) {
                Some((BINARY, bytes)) => return Ok(Some(Message::Binary(bytes))),
                Some((_, bytes)) => {
                    let text = String::from_utf8(bytes).map_err(|_| broken("has bad UTF-8"))?;
                    return Ok(Some(Message::Text(text)));
                }
                None => {}
            }
        }
    }

    /// Tells the server that the conversation has ended normally.
    pub async fn close(self) -> Result {
        self.send_frame(CLOSE, &1000_u16.to_be_bytes()).await
    }

    async fn send_frame(&self, opcode: u8, data: &[u8]) -> Result {
        let mut frame = vec![FLAG | opcode];
        let length = (data.len() as u64).to_be_bytes();
        match data.len() {
            ..126 => frame.push(FLAG | length[7]),
            126..0x1_0000 => frame.extend([FLAG | 126, length[6], length[7]]),
            _ => frame.extend([FLAG | 127].iter().chain(&length)),
        }
        let mask = (RandomState::new().hash_one(()) as u32).to_ne_bytes();
        frame.extend(mask);
        frame.extend(data.iter().zip(mask.iter().cycle()).map(|(byte, mask)| byte ^ mask));
        self.socket.write(frame).await
    }
}

/// The first byte and the data of the first frame, if all of it has come. A server masks none.
fn take_frame(unread: &mut Vec<u8>) -> Option<(u8, Vec<u8>)> {
    let (first, length) = (*unread.first()?, *unread.get(1)?);
    let (start, length) = match length {
        126 => (4, u16::from_be_bytes(unread.get(2..4)?.try_into().ok()?).into()),
        127 => (10, u64::from_be_bytes(unread.get(2..10)?.try_into().ok()?)),
        _ => (2, length.into()),
    };
    let data = unread[start..].get(..usize::try_from(length).ok()?)?.to_vec();
    unread.drain(..start + data.len());
    Some((first, data))
}

/// WebSockets. Needs `net` for the host and port.
impl Context {
    /// Opens a WebSocket to a `ws` or `wss` URL, with these headers in the handshake.
    pub async fn web_socket(&self, url: &str, headers: &[(&str, &str)]) -> Result<WebSocket> {
        let request = http::Request {
            method: "GET".to_owned(),
            url: url.strip_prefix("ws").map_or(url.to_owned(), |rest| format!("http{rest}")),
            headers: headers.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
            body: Vec::new(),
            follow_redirects: false,
            timeout_ms: None,
        };
        let handshake = web::open_web_socket(self.raw(), self.origin(), request).await;
        let web::Handshake { response, socket } = handshake.map_err(Error::refused)?;
        let Some(socket) = socket else {
            let _ = http::close_body(self.raw(), response.body);
            let message = format!("the server refused a WebSocket with status {}", response.status);
            return Err(Error::failed("EPROTO", message));
        };
        Ok(WebSocket { socket: Socket::new(self, socket, None), unread: Vec::new(), begun: None })
    }
}
