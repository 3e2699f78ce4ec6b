//! Where a server listens.

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::task::{Poll, ready};

use parking_lot::Mutex;
use tokio::net::{TcpListener, UnixListener};
use tokio_util::sync::CancellationToken;

use super::unix::SocketFile;
use crate::http::Stream;

/// The listening socket. Its task only borrows it, so it can be freed without waiting for that.
pub(super) struct Port {
    listener: Mutex<Option<Listener>>,
    pub(super) released: CancellationToken,
}

pub(super) enum Listener {
    Tcp(TcpListener),
    Unix { listener: UnixListener, _file: SocketFile },
}

impl Port {
    pub(super) fn new(listener: Listener) -> Port {
        Port { listener: Mutex::new(Some(listener)), released: CancellationToken::new() }
    }

    pub(super) fn release(&self) {
        self.released.cancel();
        self.listener.lock().take();
    }

    pub(super) fn address(&self) -> Option<SocketAddr> {
        match self.listener.lock().as_ref()? {
            Listener::Tcp(listener) => listener.local_addr().ok(),
            Listener::Unix { .. } => None,
        }
    }

    /// Never ends once the port is released.
    pub(super) async fn accept(&self) -> io::Result<(Box<dyn Stream>, Option<[SocketAddr; 2]>)> {
        poll_fn(|context| match &*self.listener.lock() {
            Some(Listener::Tcp(listener)) => {
                let (stream, peer) = ready!(listener.poll_accept(context))?;
                stream.set_nodelay(true)?;
                let addresses = [stream.local_addr()?, peer];
                Poll::Ready(Ok((Box::new(stream) as Box<dyn Stream>, Some(addresses))))
            }
            Some(Listener::Unix { listener, .. }) => {
                let (stream, _) = ready!(listener.poll_accept(context))?;
                Poll::Ready(Ok((Box::new(stream) as Box<dyn Stream>, None)))
            }
            None => Poll::Pending,
        })
        .await
    }
}
