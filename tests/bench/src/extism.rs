//! Extism, through the C library that its makers publish, so that it is no dependency of ours.

use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::ptr::{NonNull, null, null_mut};

use libloading::Library;
use wasmtime::error::Context as _;
use wasmtime::{Result, ensure};

type Handle = *mut c_void;

/// A compiled plug-in. The library is never unloaded.
pub(crate) struct Extism {
    compiled: NonNull<c_void>,
    instantiate: unsafe extern "C" fn(Handle, *mut *mut c_char) -> Handle,
    call: unsafe extern "C" fn(Handle, *const c_char, *const u8, u64) -> i32,
    output_length: unsafe extern "C" fn(Handle) -> u64,
    free: unsafe extern "C" fn(Handle),
}

pub(crate) struct Plugin<'a>(&'a Extism, NonNull<c_void>);

// SAFETY: Extism's compiled plug-ins are immutable, and its own Rust types for them are `Send` and `Sync`.
unsafe impl Send for Extism {}
// SAFETY: as above.
unsafe impl Sync for Extism {}
// SAFETY: Extism's own Rust type for a plug-in is `Send`, and this one is used only through `&mut`.
unsafe impl Send for Plugin<'_> {}

impl Extism {
    pub(crate) fn new(library: &Path, plugin: &Path) -> Result<Extism> {
        type Compile = unsafe extern "C" fn(
            *const u8,
            u64,
            *const Handle,
            u64,
            bool,
            *mut *mut c_char,
        ) -> Handle;
        let wasm = std::fs::read(plugin)?;
        // SAFETY: the file is Extism's library, and each signature is the one in its `extism.h`.
        // `wasm` outlives the call that reads it.
        unsafe {
            let library: &Library = Box::leak(Box::new(Library::new(library)?));
            let compile: Compile = *library.get(b"extism_compiled_plugin_new")?;
            let compiled =
                compile(wasm.as_ptr(), wasm.len() as u64, null(), 0, true, &mut null_mut());
            Ok(Extism {
                compiled: NonNull::new(compiled).context("Extism cannot compile the plug-in")?,
                instantiate: *library.get(b"extism_plugin_new_from_compiled")?,
                call: *library.get(b"extism_plugin_call")?,
                output_length: *library.get(b"extism_plugin_output_length")?,
                free: *library.get(b"extism_plugin_free")?,
            })
        }
    }

    pub(crate) fn instantiate(&self) -> Result<Plugin<'_>> {
        // SAFETY: `compiled` is never freed.
        let plugin = unsafe { (self.instantiate)(self.compiled.as_ptr(), &mut null_mut()) };
        Ok(Plugin(self, NonNull::new(plugin).context("Extism cannot instantiate the plug-in")?))
    }
}

impl Plugin<'_> {
    /// Whether the gate had anything to say.
    pub(crate) fn blocks(&mut self, payload: &str) -> Result<bool> {
        const EXPORT: &CStr = c"tool_call";
        let plugin = self.1.as_ptr();
        let length = payload.len() as u64;
        // SAFETY: the plug-in is live until drop, and both buffers outlive the call.
        unsafe {
            let status = (self.0.call)(plugin, EXPORT.as_ptr(), payload.as_ptr(), length);
            ensure!(status == 0, "the Extism plug-in failed");
            Ok((self.0.output_length)(plugin) > 0)
        }
    }
}

impl Drop for Plugin<'_> {
    fn drop(&mut self) {
        // SAFETY: it was made by this library, and is freed once.
        unsafe { (self.0.free)(self.1.as_ptr()) }
    }
}
