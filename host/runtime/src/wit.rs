//! The WIT's types. Its generated functions are not used: they would link an import without the
//! checkpoint.

/// The type of a guest's `context` handle, whose number the checkpoint looks up.
pub struct ContextHandle;

mod generated {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "extension",
        with: { "carrel:extension/types.context": crate::wit::ContextHandle },
    });
}

pub use self::generated::exports::carrel::extension::guest::Failure as GuestFailure;

macro_rules! types {
    ($($interface:ident: $($name:ident),+;)*) => {$(
        pub mod $interface {
            pub use super::generated::carrel::extension::$interface::{$($name),+};
        }
    )*};
}

types! {
    types: DeniedError, Error, FailedError, LimitError, Origin, StaleError;
    registry: Command, Flag, FlagKind, FlagValue, Interest, Tool;
    calls: Wake;
    session: Info;
    history: Listing, Run, Selection;
    control: Outcome, Position;
    models: Catalogue, ModelRequest;
    ui: Severity;
    log: Level;
    environment: Platform, TimeZone;
    files: DirectoryEntry, FileKind, Metadata, OpenOptions, Status, WriteMode;
    programs: ChildEvent, ExitStatus, Invocation, Output;
    http: Request, Response;
    web: Handshake;
    sockets: Address, Connection, TlsOptions;
    servers: Arrival, Protocol, RequestHead, ResponseHead, Server;
}
