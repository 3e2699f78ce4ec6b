//! The raw contract. Outside [`raw`](crate::raw) no type from here appears in the public API, which
//! can then grow where the contract cannot.

wit_bindgen::generate!({
    path: "wit",
    world: "extension",
    pub_export_macro: true,
    default_bindings_module: "$crate::__private",
});

pub(crate) use self::carrel::extension as host;
