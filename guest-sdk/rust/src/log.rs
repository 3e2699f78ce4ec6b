//! The log.

use crate::bindings::host::log;
use crate::{Context, Error};

/// How much a log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Level {
    /// Of use to the extension's author.
    Debug,
    /// The ordinary course of things.
    Info,
    /// Something looks wrong.
    Warning,
    /// Something failed.
    Error,
}

/// The log, where `println!` goes too. Needs only the baseline.
///
/// Nothing here fails, as a lost line is no reason for a handler to. The host tells the embedder
/// of lines that it denies.
impl Context {
    /// Writes a line.
    pub fn log(&self, level: Level, text: &str) {
        let level = match level {
            Level::Debug => log::Level::Debug,
            Level::Info => log::Level::Info,
            Level::Warning => log::Level::Warning,
            Level::Error => log::Level::Error,
        };
        let _ = log::write(self.raw(), level, text);
    }

    /// Reports an error as a failure of the extension, and carries on.
    pub fn report_error(&self, error: Error) {
        let failure = error.into_failure();
        let _ = log::report_error(self.raw(), &failure.message, failure.trace.as_deref());
    }
}

/// Sends what the `log` crate is given to the host.
#[cfg(feature = "log")]
pub(crate) fn install() {
    struct Logger;

    impl ::log::Log for Logger {
        fn enabled(&self, _: &::log::Metadata<'_>) -> bool {
            true
        }

        fn log(&self, record: &::log::Record<'_>) {
            let level = match record.level() {
                ::log::Level::Error => Level::Error,
                ::log::Level::Warn => Level::Warning,
                ::log::Level::Info => Level::Info,
                ::log::Level::Debug | ::log::Level::Trace => Level::Debug,
            };
            if let Some(ctx) = crate::dispatch::root() {
                ctx.log(level, &record.args().to_string());
            }
        }

        fn flush(&self) {}
    }

    if ::log::set_logger(&Logger).is_ok() {
        ::log::set_max_level(::log::LevelFilter::Info);
    }
}
