//! Files' errors, kinds and times, in WASI's terms.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, SystemTime};

use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue, NewTimestamp,
};
use wasmtime_wasi::p2::{FsError, FsResult};

use crate::wit::files::{FileKind, Metadata, Status, Times};
use crate::wit::types::Error;

impl From<Error> for FsError {
    fn from(error: Error) -> FsError {
        error_code(&error).into()
    }
}

pub(super) fn error_code(error: &Error) -> ErrorCode {
    let code = match error {
        Error::Denied(_) => return ErrorCode::Access,
        Error::Stale(_) => return ErrorCode::NotPermitted,
        Error::Limit(_) => return ErrorCode::Quota,
        Error::Invalid(_) => return ErrorCode::Invalid,
        Error::Unsupported(_) => return ErrorCode::Unsupported,
        Error::Busy(_) => return ErrorCode::Busy,
        // A library would try again for ever after `interrupted`.
        Error::Cancelled => return ErrorCode::Io,
        Error::Failed(failed) => &*failed.code,
    };
    match code {
        "EACCES" => ErrorCode::Access,
        "EAGAIN" => ErrorCode::WouldBlock,
        "EBADF" => ErrorCode::BadDescriptor,
        "EBUSY" => ErrorCode::Busy,
        "EDQUOT" => ErrorCode::Quota,
        "EEXIST" => ErrorCode::Exist,
        "EFBIG" => ErrorCode::FileTooLarge,
        "EINVAL" => ErrorCode::Invalid,
        "EISDIR" => ErrorCode::IsDirectory,
        "ELOOP" => ErrorCode::Loop,
        "ENAMETOOLONG" => ErrorCode::NameTooLong,
        "ENOENT" => ErrorCode::NoEntry,
        "ENOMEM" => ErrorCode::InsufficientMemory,
        "ENOSPC" => ErrorCode::InsufficientSpace,
        "ENOTDIR" => ErrorCode::NotDirectory,
        "ENOTEMPTY" => ErrorCode::NotEmpty,
        "ENOTSUP" => ErrorCode::Unsupported,
        "ENXIO" => ErrorCode::NoSuchDevice,
        "EPERM" => ErrorCode::NotPermitted,
        "EPIPE" => ErrorCode::Pipe,
        "EROFS" => ErrorCode::ReadOnly,
        "ETXTBSY" => ErrorCode::TextFileBusy,
        "EXDEV" => ErrorCode::CrossDevice,
        _ => ErrorCode::Io,
    }
}

pub(super) fn to_type(kind: FileKind) -> DescriptorType {
    match kind {
        FileKind::File => DescriptorType::RegularFile,
        FileKind::Directory => DescriptorType::Directory,
        FileKind::Symlink => DescriptorType::SymbolicLink,
        FileKind::Other => DescriptorType::Unknown,
    }
}

pub(super) fn to_stat(status: &Status) -> DescriptorStat {
    let time = |milliseconds: f64| {
        let time = Duration::try_from_secs_f64(milliseconds / 1000.0).ok()?;
        // The imports' numbers hold no more than microseconds.
        let micros = Duration::from_micros(u64::try_from((time.as_nanos() + 500) / 1000).ok()?);
        Some(Datetime { seconds: micros.as_secs(), nanoseconds: micros.subsec_nanos() })
    };
    DescriptorStat {
        type_: to_type(status.metadata.kind),
        link_count: status.links,
        size: status.metadata.size,
        data_access_timestamp: time(status.metadata.accessed_ms),
        data_modification_timestamp: time(status.metadata.modified_ms),
        status_change_timestamp: time(status.changed_ms),
    }
}

/// C libraries take `lower` for the inode.
pub(super) fn to_hash(status: &Status) -> MetadataHashValue {
    MetadataHashValue { lower: hash((status.device, status.inode)), upper: status.device }
}

/// The status of something that is not on the disk. `name` tells it from others.
pub(super) fn made_up(name: impl Hash, kind: FileKind, size: usize) -> Status {
    let metadata = Metadata {
        kind,
        size: size as u64,
        mode: 0o555,
        modified_ms: 0.0,
        accessed_ms: 0.0,
        created_ms: 0.0,
    };
    let inode = hash(name);
    Status { metadata, changed_ms: 0.0, format: 0, device: 0, inode, links: 1, user: 0, group: 0 }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// `old` is awaited only if one of the times is to stay.
pub(super) async fn to_times(
    old: impl Future<Output = FsResult<Status>>,
    accessed: NewTimestamp,
    modified: NewTimestamp,
) -> FsResult<Times> {
    let stays = |time| matches!(time, NewTimestamp::NoChange);
    let old = if stays(accessed) || stays(modified) { Some(old.await?.metadata) } else { None };
    let milliseconds = |new, old: Option<f64>| match new {
        NewTimestamp::NoChange => old.unwrap_or_default(),
        NewTimestamp::Now => {
            SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() * 1e3
        }
        NewTimestamp::Timestamp(time) => {
            time.seconds as f64 * 1e3 + f64::from(time.nanoseconds) / 1e6
        }
    };
    Ok(Times {
        accessed_ms: milliseconds(accessed, old.map(|old| old.accessed_ms)),
        modified_ms: milliseconds(modified, old.map(|old| old.modified_ms)),
    })
}
