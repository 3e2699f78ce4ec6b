//! Servers, connections and WebSockets.

use carrel_guest::web_socket::Message;
use carrel_guest::*;
use futures_util::future::try_join;

/// Talks to servers of its own.
pub(crate) async fn servers(ctx: &Context) -> Result<Value> {
    let server = ctx.serve_http(0)?;
    let serving = async {
        let request = server.accept().await?;
        let body = String::from_utf8(request.body().await?)?;
        let seen = json!([request.method(), request.target(), request.header("X-Tour"), body]);
        request.respond(201, &[("x-tour", "2")], seen.to_string()).await
    };
    let asking = async {
        let url = format!("http://127.0.0.1:{}/a?b", server.port());
        ctx.request("PUT", &url).header("x-tour", "1").body("sent").send().await?.json().await
    };
    let ((), seen): ((), Value) = try_join(serving, asking).await?;

    let listener = ctx.listen_tcp(0)?;
    let client = ctx.connect("localhost", listener.address().ok_or("no address")?.port()).await?;
    client.write("bytes").await?;
    client.finish().await?;
    let received = listener.accept().await?.read_to_end().await?;
    Ok(json!([seen, String::from_utf8(received)?]))
}

/// Sends a message, and gives those that come until the server closes.
pub(crate) async fn web_socket(ctx: &Context, url: &str) -> Result<Value> {
    let mut socket =
        ctx.web_socket(url, &[("sec-websocket-key", "dGhlIHNhbXBsZSBub25jZQ==")]).await?;
    socket.send(Message::Text("Hello".to_owned())).await?;
    let mut messages = Vec::new();
    while let Some(message) = socket.next().await? {
        messages.push(format!("{message:?}"));
    }
    Ok(json!(messages))
}
