//! The operating system's errors, as guests get them.

use std::io;

use carrel_contract::capability::printable;
use carrel_contract::refusal::Refusal;
use rustix::io::Errno;

const CODES: &[(Errno, &str)] = &[
    (Errno::ACCESS, "EACCES"),
    (Errno::ADDRINUSE, "EADDRINUSE"),
    (Errno::ADDRNOTAVAIL, "EADDRNOTAVAIL"),
    (Errno::AGAIN, "EAGAIN"),
    (Errno::BADF, "EBADF"),
    (Errno::BUSY, "EBUSY"),
    (Errno::CONNABORTED, "ECONNABORTED"),
    (Errno::CONNREFUSED, "ECONNREFUSED"),
    (Errno::CONNRESET, "ECONNRESET"),
    (Errno::DQUOT, "EDQUOT"),
    (Errno::EXIST, "EEXIST"),
    (Errno::FBIG, "EFBIG"),
    (Errno::HOSTUNREACH, "EHOSTUNREACH"),
    (Errno::INVAL, "EINVAL"),
    (Errno::IO, "EIO"),
    (Errno::ISDIR, "EISDIR"),
    (Errno::LOOP, "ELOOP"),
    (Errno::MFILE, "EMFILE"),
    (Errno::NAMETOOLONG, "ENAMETOOLONG"),
    (Errno::NETUNREACH, "ENETUNREACH"),
    (Errno::NFILE, "ENFILE"),
    (Errno::NOENT, "ENOENT"),
    (Errno::NOEXEC, "ENOEXEC"),
    (Errno::NOMEM, "ENOMEM"),
    (Errno::NOSPC, "ENOSPC"),
    (Errno::NOTCONN, "ENOTCONN"),
    (Errno::NOTDIR, "ENOTDIR"),
    (Errno::NOTEMPTY, "ENOTEMPTY"),
    (Errno::NOTSUP, "ENOTSUP"),
    (Errno::NXIO, "ENXIO"),
    (Errno::PERM, "EPERM"),
    (Errno::PIPE, "EPIPE"),
    (Errno::ROFS, "EROFS"),
    (Errno::SRCH, "ESRCH"),
    (Errno::TIMEDOUT, "ETIMEDOUT"),
    (Errno::TOOBIG, "E2BIG"),
    (Errno::TXTBSY, "ETXTBSY"),
    (Errno::XDEV, "EXDEV"),
];

/// The POSIX name of `error`, if it has one.
pub(crate) fn code(error: &io::Error) -> Option<&'static str> {
    let errno = Errno::from_io_error(error)?;
    CODES.iter().find(|(known, _)| *known == errno).map(|(_, code)| *code)
}

/// The error that has the POSIX name `code`.
#[cfg(target_os = "linux")]
pub(crate) fn errno_of(code: &str) -> Errno {
    CODES.iter().find(|(_, known)| *known == code).map_or(Errno::IO, |(errno, _)| *errno)
}

/// Says that `error` befell `subject`, which is as the guest named it and never a path of the host.
pub(crate) fn failure(error: impl Into<io::Error>, subject: &str) -> Refusal {
    let error = error.into();
    let text = error.to_string();
    let reason = text.split(" (os error").next().unwrap_or(&text);
    failed(code(&error).unwrap_or("EIO"), subject, reason)
}

pub(crate) trait OrFail<T> {
    /// Turns an error into a [`failure`] of `subject`.
    fn or_fail(self, subject: &str) -> Result<T, Refusal>;
}

impl<T, E: Into<io::Error>> OrFail<T> for Result<T, E> {
    fn or_fail(self, subject: &str) -> Result<T, Refusal> {
        self.map_err(|error| failure(error, subject))
    }
}

/// What errors quote of a URL, since the rest often holds a token.
pub(crate) fn origin(url: &url::Url) -> String {
    url.origin().ascii_serialization()
}

pub(crate) fn failed(code: &'static str, subject: &str, reason: &str) -> Refusal {
    Refusal::Failed { code, message: format!("`{}`: {}", printable(subject), printable(reason)) }
}

/// Says that the sandbox will not do to `subject` what the system would. The user is told too.
pub(crate) fn unsupported(subject: &str, reason: &str) -> Refusal {
    Refusal::Unsupported(format!("`{}`: {reason}", printable(subject)))
}

/// Runs `work` on a thread that may block.
pub async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.unwrap_or_else(|error| Err(Refusal::Failed { code: "EIO", message: error.to_string() }))
}
