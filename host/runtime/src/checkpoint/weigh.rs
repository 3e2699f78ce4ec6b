//! How much of the host's memory an import's arguments take.

use crate::wit::{
    control, files, history, http, log, models, programs, registry, servers, sockets, ui,
};

pub trait Weigh {
    /// The bytes that it owns on the heap.
    fn weight(&self) -> usize {
        0
    }
}

impl Weigh for () {}
impl Weigh for bool {}
impl Weigh for u16 {}
impl Weigh for u32 {}
impl Weigh for u64 {}
impl Weigh for i64 {}
impl Weigh for control::Position {}
impl Weigh for files::OpenOptions {}
impl Weigh for files::WriteMode {}
impl Weigh for history::Selection {}
impl Weigh for log::Level {}
impl Weigh for models::Catalogue {}
impl Weigh for registry::Interest {}
impl Weigh for servers::Protocol {}
impl Weigh for ui::Severity {}

impl Weigh for String {
    fn weight(&self) -> usize {
        self.len()
    }
}

impl Weigh for Vec<u8> {
    fn weight(&self) -> usize {
        self.len()
    }
}

impl<Item: Weigh> Weigh for Vec<Item> {
    fn weight(&self) -> usize {
        self.iter().map(|item| size_of::<Item>() + item.weight()).sum()
    }
}

impl<Item: Weigh> Weigh for Option<Item> {
    fn weight(&self) -> usize {
        self.as_ref().map_or(0, Weigh::weight)
    }
}

impl Weigh for registry::FlagValue {
    fn weight(&self) -> usize {
        match self {
            registry::FlagValue::Boolean(_) => 0,
            registry::FlagValue::Text(text) => text.len(),
        }
    }
}

macro_rules! weigh_fields {
    ($([$($parameter:ident)*] $kind:ty: [$($field:tt)+];)*) => {$(
        impl<$($parameter: Weigh),*> Weigh for $kind {
            fn weight(&self) -> usize {
                [$(self.$field.weight()),+].iter().sum()
            }
        }
    )*};
}

weigh_fields! {
    [A] (A,): [0];
    [A B] (A, B): [0 1];
    [A B C] (A, B, C): [0 1 2];
    [] registry::Tool: [name label description parameters options];
    [] registry::Command: [name description options];
    [] registry::Flag: [name description default_value];
    [] models::ModelRequest: [operation provider id input options];
    [] programs::Invocation: [program arguments cwd variables];
    [] http::Request: [method url headers body];
    [] sockets::TlsOptions: [server_name protocols];
    [] servers::ResponseHead: [reason headers];
}
