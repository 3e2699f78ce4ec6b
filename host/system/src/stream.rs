//! A bounded, cancellable stream, for whatever passes piece by piece between a guest and the outside.
//!
//! A writer waits while the stream is full, so a slow reader never grows the host. A stream ends well
//! only if a writer says so, so one that was cut off never passes for whole.

use std::sync::{Arc, OnceLock};

use carrel_contract::refusal::Refusal;
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;

/// The sending end. Tasks can share it in an `Arc`.
pub struct Writer<T> {
    items: mpsc::Sender<T>,
    end: Arc<End>,
}

/// The receiving end. Dropping it cancels the stream.
pub struct Reader<T> {
    items: Mutex<mpsc::Receiver<T>>,
    end: Arc<End>,
}

#[derive(Default)]
struct End {
    outcome: OnceLock<Result<(), Refusal>>,
    cancelled: CancellationToken,
}

/// A stream that holds at most `capacity` unread items.
pub fn channel<T>(capacity: usize) -> (Writer<T>, Reader<T>) {
    let (sender, receiver) = mpsc::channel(capacity);
    let end = Arc::new(End::default());
    (Writer { items: sender, end: Arc::clone(&end) }, Reader { items: Mutex::new(receiver), end })
}

/// A stream that a new task fills. It ends as `fill` does, and cancelling it drops `fill`'s future.
pub fn spawn<T: Send + 'static, Fill>(
    capacity: usize,
    fill: impl FnOnce(Arc<Writer<T>>) -> Fill,
) -> Reader<T>
where
    Fill: Future<Output = Result<(), Refusal>> + Send + 'static,
{
    let (writer, reader) = channel(capacity);
    let writer = Arc::new(writer);
    let filling = fill(Arc::clone(&writer));
    tokio::spawn(
        async move { writer.finish(writer.end.unless_cancelled(filling).await.flatten()) },
    );
    reader
}

impl<T> Writer<T> {
    /// Waits for room. Dropping the future sends nothing.
    pub async fn send(&self, item: T) -> Result<(), Refusal> {
        self.end.unless_cancelled(self.items.send(item)).await?.map_err(|_| Refusal::Cancelled)
    }

    /// Says what the reader gets after the last item, once this is dropped. By default it is `cancelled`.
    pub fn finish(&self, outcome: Result<(), Refusal>) {
        _ = self.end.outcome.set(outcome);
    }
}

impl<T> Reader<T> {
    /// The next item, or `None` at a good end. Dropping the future loses nothing.
    pub async fn next(&self) -> Result<Option<T>, Refusal> {
        let item =
            self.end.unless_cancelled(async { self.items.lock().await.recv().await }).await?;
        if item.is_none() {
            self.end.outcome.get().ok_or(Refusal::Cancelled)?.clone()?;
        }
        Ok(item)
    }

    /// Fails every call at both ends, even one that is waiting.
    pub fn cancel(&self) {
        self.end.cancelled.cancel();
    }
}

impl<T> Drop for Reader<T> {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl End {
    async fn unless_cancelled<F: Future>(&self, work: F) -> Result<F::Output, Refusal> {
        self.cancelled.run_until_cancelled(work).await.ok_or(Refusal::Cancelled)
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Waker};

    use super::*;

    #[tokio::test]
    async fn a_writer_waits_while_the_stream_is_full() {
        let (writer, reader) = channel(1);
        writer.send(1).await.unwrap();
        let mut second = pin!(writer.send(2));
        assert!(second.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        assert_eq!(reader.next().await.unwrap(), Some(1));
        second.await.unwrap();
        assert_eq!(reader.next().await.unwrap(), Some(2));
    }

    #[tokio::test]
    async fn the_end_comes_after_the_items_and_is_good_only_if_the_writer_said_so() {
        let failed = Err(Refusal::invalid("cut"));
        let cases =
            [(Some(Ok(())), Ok(None)), (Some(failed), Err("cut")), (None, Err("cancelled"))];
        for (outcome, expected) in cases {
            let (writer, reader) = channel(1);
            writer.send(1).await.unwrap();
            if let Some(outcome) = outcome {
                writer.finish(outcome);
            }
            drop(writer);
            assert_eq!(reader.next().await.unwrap(), Some(1));
            let end = reader.next().await.map_err(|refusal| refusal.to_string());
            assert_eq!(end, expected.map_err(str::to_owned));
        }
    }

    #[tokio::test]
    async fn cancelling_fails_a_waiting_reader_and_the_writer() {
        let (writer, reader) = channel(1);
        let (read, ()) = tokio::join!(reader.next(), async { reader.cancel() });
        assert!(matches!(read, Err(Refusal::Cancelled)));
        assert!(matches!(writer.send(1).await, Err(Refusal::Cancelled)));
    }

    #[tokio::test]
    async fn dropping_the_reader_drops_what_fills_it() {
        let (mut held, dropped) = tokio::sync::oneshot::channel::<()>();
        let reader = spawn(1, |writer| async move {
            writer.send(1).await?;
            held.closed().await;
            Ok(())
        });
        assert_eq!(reader.next().await.unwrap(), Some(1));
        drop(reader);
        assert!(dropped.await.is_err());
    }
}
