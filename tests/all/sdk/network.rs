//! Servers, connections and WebSockets.

use carrel_host::Grants;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::{open, tour, visit};

#[tokio::test]
async fn servers() {
    assert_eq!(
        visit(&open().await, "servers").await,
        json!([["PUT", "/a?b", "1", "sent"], "bytes"])
    );
}

/// The proof is the one that RFC 6455 gives for the tour's key.
#[tokio::test]
async fn web_socket() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let serving = tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        let mut received = Vec::new();
        while !received.ends_with(b"\r\n\r\n") {
            received.push(stream.read_u8().await.unwrap());
        }
        let head = "HTTP/1.1 101 -\r\nconnection: upgrade\r\nupgrade: websocket\r\n\
                    sec-websocket-accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n";
        let frames = b"\x01\x03Hel\x89\x00\x80\x02lo\x82\x7e\x00\x01\x07\x88\x00";
        stream.write_all(&[head.as_bytes(), frames].concat()).await.unwrap();
        received.clear();
        stream.read_to_end(&mut received).await.unwrap();
        received
    });
    let fixture = tour(Grants::all().allow(format!("net={address}").parse().unwrap())).open().await;
    let visit = json!({"part": "web-socket", "with": format!("ws://{address}/")});
    let result = fixture.call("visit", visit).await.result;
    let expected = json!(["Text(\"Hello\")", "Binary([7])"]);
    assert_eq!(result.details, Some(expected), "{}", result.to_text());

    let sent = serving.await.unwrap();
    let text: Vec<u8> = (0..5).map(|index| sent[6 + index] ^ sent[2 + index % 4]).collect();
    // The message, the pong and the close.
    assert_eq!((&text[..], [sent[0], sent[11], sent[17]]), (&b"Hello"[..], [0x81, 0x8a, 0x88]));
}
