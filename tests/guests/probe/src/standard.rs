//! The steps for files and the network, done through WASI as any program would.
//!
//! After the step `through-wasi`, each step that WASI has a form of comes here, and gives what the
//! import would. Files and sockets go through Rust's own library.

use std::cell::{Cell, RefCell};
use std::fs::{self, File, FileTimes, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::arguments::Arguments;
use crate::carrel::extension::types::Context;
use crate::carrel::extension::{files, servers, wasi};
use crate::imports::{lossy, refusal, request};
use crate::wasi_http::{self, Body};

/// Above any id that the host gives in a test.
const FIRST_ID: usize = 1_000_000;

enum Open {
    File(File),
    Body(Body),
    Socket(TcpStream),
    Server(TcpListener),
    Closed,
}

thread_local! {
    static IS_ON: Cell<bool> = const { Cell::new(false) };
    static OPEN: RefCell<Vec<Open>> = const { RefCell::new(Vec::new()) };
}

pub(crate) fn turn_on(ctx: &Context) {
    std::env::set_current_dir(wasi::enter_folder(ctx).expect("a folder")).expect("it is entered");
    IS_ON.set(true);
}

/// `None` if the step is left to the import.
pub(crate) fn call(ctx: &Context, name: &str, given: &Arguments) -> Option<Value> {
    if !IS_ON.get() || name.starts_with("wasi.") {
        return None;
    }
    drop(wasi::take_refusal(ctx));
    let id = given.value(0).as_u64().and_then(|id| (id as usize).checked_sub(FIRST_ID));
    let outcome = match id.filter(|id| OPEN.with_borrow(|open| *id < open.len())) {
        Some(id) => {
            let mut open = OPEN.with_borrow_mut(|all| std::mem::replace(&mut all[id], Open::Closed));
            let outcome = on_open(&mut open, name, given);
            OPEN.with_borrow_mut(|all| all[id] = open);
            outcome
        }
        None => by_name(ctx, name, given),
    };
    Some(match outcome {
        Ok(value) => json!({"ok": value?}),
        Err(error) => match wasi::take_refusal(ctx) {
            Ok(Some(cause)) => refusal(cause),
            _ => without_refusal(&error),
        },
    })
}

/// What the library or WASI's own rules refused.
fn without_refusal(error: &io::Error) -> Value {
    let code = match error.raw_os_error() {
        Some(8) => "EBADF",
        Some(28) => "EINVAL",
        Some(31) => "EISDIR",
        Some(37) => "ENAMETOOLONG",
        Some(44) => "ENOENT",
        Some(54) => "ENOTDIR",
        _ => return json!({"error": "invalid", "message": error.to_string()}),
    };
    json!({"error": "failed", "code": code, "message": error.to_string()})
}

fn keep(open: Open) -> usize {
    OPEN.with_borrow_mut(|all| {
        all.push(open);
        FIRST_ID + all.len() - 1
    })
}

fn by_name(ctx: &Context, name: &str, given: &Arguments) -> io::Result<Option<Value>> {
    let path = given.text(0);
    let is_set = |index| given.value(index) == true;
    Ok(Some(match name {
        "files.read" => json!(read(&mut File::open(path)?, given.get(1), given.get(2))?),
        "files.write" => json!(write(path, given.text(1), given.get(2))?),
        "files.stat" => {
            let follows = given.value(1) != false;
            let found = if follows { fs::metadata(path) } else { fs::symlink_metadata(path) }?;
            // WASI has no modes.
            let mut details = json!(files::stat(ctx, path, follows).ok());
            details["size"] = found.len().into();
            details["kind"] = kind(found.file_type()).into();
            details
        }
        "files.read-directory" => {
            let describe = |entry: fs::DirEntry| {
                Ok(json!({"name": entry.file_name().to_str(), "kind": kind(entry.file_type()?)}))
            };
            fs::read_dir(path)?.map(|entry| describe(entry?)).collect::<io::Result<_>>()?
        }
        "files.read-link" => json!(fs::read_link(path)?),
        "files.truncate" => json!(File::options().write(true).open(path)?.set_len(given.get(1))?),
        "files.create-directory" if !is_set(1) => json!(fs::create_dir(path)?),
        "files.remove-directory" if !is_set(1) => json!(fs::remove_dir(path)?),
        "files.remove-file" => json!(fs::remove_file(path)?),
        "files.rename" => json!(fs::rename(path, given.text(1))?),
        "files.open" => match open_options(given.value(1)) {
            Some(options) => keep(Open::File(options.open(path)?)).into(),
            None => return Ok(None),
        },
        "http.send" => {
            let (mut response, body) = wasi_http::send(request(given, 0))?;
            response["body"] = keep(Open::Body(body)).into();
            response
        }
        "sockets.look-up" => (path, 0).to_socket_addrs()?.map(|it| it.ip().to_string()).collect(),
        "sockets.connect" if given.value(2).is_null() => {
            connection(TcpStream::connect((path, given.get(1)))?)?
        }
        "servers.listen" if given.get::<servers::Protocol>(2) == servers::Protocol::Bytes => {
            let host = if path == "localhost" { "127.0.0.1" } else { path };
            let server = TcpListener::bind((host, given.get(1)))?;
            json!({"address": address(server.local_addr()?), "id": keep(Open::Server(server))})
        }
        _ => return Ok(None),
    }))
}

fn on_open(open: &mut Open, name: &str, given: &Arguments) -> io::Result<Option<Value>> {
    Ok(Some(match (name, &mut *open) {
        (_, Open::Closed) => return Err(io::Error::other("it has been closed")),
        ("files.close" | "http.close-body" | "sockets.close" | "servers.stop", _) => {
            *open = Open::Closed;
            Value::Null
        }
        ("files.read-open", Open::File(file)) => {
            json!(keeping_position(file, given.get(1), |file| read(file, None, given.get(2)))?)
        }
        ("files.write-open", Open::File(file)) => {
            let data = given.text(2).as_bytes();
            json!(keeping_position(file, given.get(1), |file| file.write_all(data))?)
        }
        ("files.stat-open", Open::File(file)) => {
            let found = file.metadata()?;
            json!({"metadata": {"kind": kind(found.file_type()), "size": found.len()}})
        }
        ("files.truncate-open", Open::File(file)) => json!(file.set_len(given.get(1))?),
        ("files.sync", Open::File(file)) => json!(file.sync_all()?),
        ("files.set-times-open", Open::File(file)) => {
            let time = |index| SystemTime::UNIX_EPOCH + Duration::from_millis(given.get(index));
            json!(file.set_times(FileTimes::new().set_accessed(time(1)).set_modified(time(2)))?)
        }
        ("http.read-body", Open::Body(body)) => {
            let piece = body.next();
            if !matches!(piece, Ok(Some(_))) {
                *open = Open::Closed;
            }
            json!(piece?.map(lossy))
        }
        ("sockets.read", Open::Socket(socket)) => {
            let mut piece = vec![0; 1 << 16];
            let count = socket.read(&mut piece)?;
            json!((count > 0).then(|| lossy(piece[..count].to_vec())))
        }
        ("sockets.write", Open::Socket(socket)) => json!(socket.write_all(given.text(1).as_bytes())?),
        ("sockets.finish", Open::Socket(socket)) => json!(socket.shutdown(Shutdown::Write)?),
        ("servers.accept", Open::Server(server)) => {
            json!({"connection": connection(server.accept()?.0)?, "request": null})
        }
        _ => panic!("WASI has no form of `{name}`"),
    }))
}

fn keeping_position<T>(
    file: &mut File,
    offset: Option<u64>,
    work: impl FnOnce(&mut File) -> io::Result<T>,
) -> io::Result<T> {
    let Some(offset) = offset else { return work(file) };
    let position = file.stream_position()?;
    file.seek(SeekFrom::Start(offset))?;
    let outcome = work(file);
    file.seek(SeekFrom::Start(position))?;
    outcome
}

fn read(file: &mut File, offset: Option<u64>, length: Option<u64>) -> io::Result<String> {
    if let Some(offset) = offset {
        file.seek(SeekFrom::Start(offset))?;
    }
    let mut data = Vec::new();
    file.take(length.unwrap_or(u64::MAX)).read_to_end(&mut data)?;
    Ok(lossy(data))
}

fn write(path: &str, text: &str, mode: Option<files::WriteMode>) -> io::Result<()> {
    let mut file = match mode.unwrap_or(files::WriteMode::Replace) {
        files::WriteMode::Replace => File::create(path)?,
        files::WriteMode::Append => File::options().append(true).create(true).open(path)?,
        files::WriteMode::CreateNew => File::options().write(true).create_new(true).open(path)?,
        files::WriteMode::At(offset) => {
            let mut file = File::options().write(true).open(path)?;
            file.seek(SeekFrom::Start(offset))?;
            file
        }
    };
    file.write_all(text.as_bytes())
}

/// `None` for what Rust's library cannot say.
fn open_options(given: &Value) -> Option<OpenOptions> {
    let is_set = |name: &str| given[name] == true;
    let changes = is_set("create") || is_set("truncate");
    if given["follow_links"] == false || given["permissions"].is_u64() || changes && !is_set("write") {
        return None;
    }
    let mut options = File::options();
    options.read(given["read"] != false).write(is_set("write")).append(is_set("append"));
    options.create(is_set("create")).create_new(is_set("exclusive")).truncate(is_set("truncate"));
    Some(options)
}

fn kind(kind: fs::FileType) -> &'static str {
    let kinds = [(kind.is_file(), "File"), (kind.is_dir(), "Directory"), (kind.is_symlink(), "Symlink")];
    kinds.into_iter().find(|(is, _)| *is).map_or("Other", |(_, name)| name)
}

fn connection(socket: TcpStream) -> io::Result<Value> {
    let local = address(socket.local_addr()?);
    let remote = address(socket.peer_addr()?);
    Ok(json!({"socket": keep(Open::Socket(socket)), "local": local, "remote": remote, "protocol": null}))
}

fn address(address: SocketAddr) -> Value {
    json!({"ip": address.ip().to_string(), "port": address.port()})
}
