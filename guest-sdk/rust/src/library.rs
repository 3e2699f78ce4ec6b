//! Making Rust's own `std::fs` and `std::env` see the session.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::ptr;

use crate::Context;
use crate::bindings::host::{environment, wasi};
use crate::dispatch::root;

thread_local! {
    /// What `getenv` has given out, which must stay where it is.
    static VALUES: RefCell<BTreeMap<CString, CString>> = const { RefCell::new(BTreeMap::new()) };
}

unsafe extern "C" {
    /// The C library's list of variables, or -1 until something has asked for all of them.
    static __wasilibc_environ: *const *const c_char;
}

pub(crate) fn enter_folder(ctx: &Context) -> std::io::Result<()> {
    // Without it, WASI takes relative paths to start at the working folder all the same.
    wasi::enter_folder(ctx.raw()).map_or(Ok(()), std::env::set_current_dir)
}

/// Takes the place of the C library's, which can only search a list. Asked by name, the host can ask the
/// user for a variable, or else tell them that it was denied.
///
/// # Safety
///
/// `name` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn getenv(name: *const c_char) -> *const c_char {
    // SAFETY: the caller promises it.
    let name = unsafe { CStr::from_ptr(name) };
    listed(name.to_bytes()).or_else(|| asked_for(name)).unwrap_or(ptr::null())
}

/// `std::env::set_var` writes to the list.
fn listed(name: &[u8]) -> Option<*const c_char> {
    // SAFETY: there is one thread. Once the list is there, it holds C strings up to a null pointer.
    unsafe {
        let mut next = __wasilibc_environ;
        while next.addr() != usize::MAX && !next.is_null() && !(*next).is_null() {
            let rest = CStr::from_ptr(*next).to_bytes().strip_prefix(name);
            if let Some(value) = rest.and_then(|rest| rest.strip_prefix(b"=")) {
                return Some(value.as_ptr().cast());
            }
            next = next.add(1);
        }
    }
    None
}

fn asked_for(name: &CStr) -> Option<*const c_char> {
    if let Some(known) = VALUES.with_borrow(|values| values.get(name).map(|value| value.as_ptr())) {
        return Some(known);
    }
    let value = environment::get_variable(root()?.raw(), name.to_str().ok()?).ok()??;
    let value = CString::new(value).ok()?;
    Some(VALUES.with_borrow_mut(|values| values.entry(name.to_owned()).or_insert(value).as_ptr()))
}
