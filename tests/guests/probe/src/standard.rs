//! The steps for files and the network, done through WASI as any program would.
//!
//! After the step `through-wasi`, each step that WASI has a form of comes here, and gives what the
//! import would. Files and sockets go through Rust's own library.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs::{self, File, FileTimes, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::arguments::Arguments;
use crate::carrel::extension::types::{Context, Origin};
use crate::carrel::extension::{files, servers, wasi};
use crate::imports::{self, lossy, refusal, request};
use crate::wasi_http::{self, Body};

/// Above any id that the host gives to a body or a socket in a test.
const FIRST_OTHER: u64 = 1_000_000;
/// The steps that make a file's id, and those that take one.
const MAKE_A_FILE: [&str; 2] = ["files.open", "files.begin-write"];
const TAKE_A_FILE: [&str; 4] = ["-open", ".sync", ".close", ".finish-write"];

enum Open {
    File(File, String),
    /// A file that an import has opened, by the host's id.
    Imported(Value),
    Body(Body),
    Socket(TcpStream),
    Server(TcpListener),
    Closed,
}

thread_local! {
    static IS_ON: Cell<bool> = const { Cell::new(false) };
    /// Files are numbered from 1, as the host would if each read were not an open too.
    static OPEN: RefCell<BTreeMap<u64, Open>> = const { RefCell::new(BTreeMap::new()) };
}

pub(crate) fn turn_on(ctx: &Context) {
    std::env::set_current_dir(wasi::enter_folder(ctx).expect("a folder")).expect("it is entered");
    IS_ON.set(true);
}

pub(crate) fn is_on() -> bool {
    IS_ON.get()
}

pub(crate) async fn call(ctx: &Context, origin: Origin, name: &str, mut given: Arguments) -> Value {
    let takes_a_file =
        name.starts_with("files.") && TAKE_A_FILE.iter().any(|end| name.ends_with(end));
    let id = given.value(0).as_u64().filter(|id| takes_a_file || *id >= FIRST_OTHER);
    let outcome = match id.and_then(|id| OPEN.with_borrow_mut(|all| all.remove_entry(&id))) {
        Some((id, mut open)) => {
            let outcome = on_open(ctx, &mut open, name, &mut given);
            OPEN.with_borrow_mut(|all| all.insert(id, open));
            outcome
        }
        None => by_name(ctx, name, &given),
    };
    match outcome {
        Ok(Some(value)) if value.get("error").is_some() => value,
        Ok(Some(value)) => json!({"ok": value}),
        Ok(None) => {
            let mut result = imports::call(ctx, origin, name, &given).await;
            if let Some(id) = result.get_mut("ok").filter(|_| MAKE_A_FILE.contains(&name)) {
                *id = keep(Open::Imported(id.take())).into();
            }
            result
        }
        Err(error) => match wasi::take_refusal(ctx) {
            Ok(Some(cause)) => refusal(cause),
            _ => without_refusal(&error),
        },
    }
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

fn keep(open: Open) -> u64 {
    let is_file = matches!(open, Open::File(..) | Open::Imported(_));
    let ids = if is_file { 1..FIRST_OTHER } else { FIRST_OTHER..u64::MAX };
    OPEN.with_borrow_mut(|all| {
        let id = ids.start + all.range(ids).count() as u64;
        all.insert(id, open);
        id
    })
}

/// `None`, here and below, leaves the step to the import.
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
            Some(options) => keep(Open::File(options.open(path)?, path.to_owned())).into(),
            None => return Ok(None),
        },
        "http.send" => {
            let (mut response, body) = wasi_http::follow(request(given, 0))?;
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

fn on_open(
    ctx: &Context,
    open: &mut Open,
    name: &str,
    given: &mut Arguments,
) -> io::Result<Option<Value>> {
    Ok(Some(match (name, &mut *open) {
        (_, Open::Imported(id)) => {
            given.replace_first(id.clone());
            return Ok(None);
        }
        // WASI has no modes.
        ("files.set-mode-open", Open::File(_, path)) => {
            files::set_mode(ctx, path, given.get(1)).map_or_else(refusal, |()| Value::Null)
        }
        (_, Open::Closed) => return Err(io::Error::other("it has been closed")),
        ("files.close" | "http.close-body" | "sockets.close" | "servers.stop", _) => {
            *open = Open::Closed;
            Value::Null
        }
        ("files.read-open", Open::File(file, _)) => {
            json!(keeping_position(file, given.get(1), |file| read(file, None, given.get(2)))?)
        }
        ("files.write-open", Open::File(file, _)) => {
            let data = given.text(2).as_bytes();
            json!(keeping_position(file, given.get(1), |file| file.write_all(data))?)
        }
        ("files.stat-open", Open::File(file, _)) => {
            let found = file.metadata()?;
            json!({"metadata": {"kind": kind(found.file_type()), "size": found.len()}})
        }
        ("files.truncate-open", Open::File(file, _)) => json!(file.set_len(given.get(1))?),
        ("files.sync", Open::File(file, _)) => json!(file.sync_all()?),
        ("files.set-times-open", Open::File(file, _)) => {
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
        ("sockets.write", Open::Socket(socket)) => {
            json!(socket.write_all(given.text(1).as_bytes())?)
        }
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
    if given["follow_links"] == false
        || given["permissions"].is_u64()
        || changes && !is_set("write")
    {
        return None;
    }
    let mut options = File::options();
    options.read(given["read"] != false).write(is_set("write")).append(is_set("append"));
    options.create(is_set("create")).create_new(is_set("exclusive")).truncate(is_set("truncate"));
    Some(options)
}

fn kind(kind: fs::FileType) -> &'static str {
    let kinds =
        [(kind.is_file(), "File"), (kind.is_dir(), "Directory"), (kind.is_symlink(), "Symlink")];
    kinds.into_iter().find(|(is, _)| *is).map_or("Other", |(_, name)| name)
}

fn connection(socket: TcpStream) -> io::Result<Value> {
    let local = address(socket.local_addr()?);
    let remote = address(socket.peer_addr()?);
    Ok(
        json!({"socket": keep(Open::Socket(socket)), "local": local, "remote": remote, "protocol": null}),
    )
}

fn address(address: SocketAddr) -> Value {
    json!({"ip": address.ip().to_string(), "port": address.port()})
}
