//! Waiting, with a deadline that only a hang can reach.

use std::panic::Location;
use std::time::Duration;

/// Far more than anything takes on a loaded machine.
const DEADLINE: Duration = Duration::from_secs(90);

/// Awaits `work`, and fails the test if it hangs.
#[track_caller]
pub(crate) fn soon<T>(work: impl IntoFuture<Output = T>) -> impl Future<Output = T> {
    let caller = Location::caller();
    async move {
        let done = tokio::time::timeout(DEADLINE, work).await;
        done.unwrap_or_else(|_| panic!("the wait at {caller} never ended"))
    }
}

/// Polls for what no signal announces.
#[track_caller]
pub(crate) fn eventually(mut condition: impl FnMut() -> bool) -> impl Future<Output = ()> {
    soon(async move {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    })
}

/// Gives whatever should not happen a chance to. A slow machine can only make this more lenient.
pub(crate) async fn pause() {
    tokio::time::sleep(Duration::from_millis(60)).await;
}

/// Checks that `text` has `part` in it.
#[track_caller]
pub(crate) fn assert_contains(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// Runs `work` on a paused clock, which jumps to the next timer whenever nothing else can run.
pub(crate) async fn on_paused_clock<T>(work: impl Future<Output = T>) -> T {
    tokio::time::pause();
    let output = work.await;
    tokio::time::resume();
    output
}

/// Lets this much time go by on the host's clocks, at once.
pub(crate) async fn skip(time: Duration) {
    on_paused_clock(async { tokio::time::sleep(time).await }).await;
}
