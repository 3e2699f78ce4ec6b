//! Surviving a file-size ulimit.

/// Makes a write past `ulimit -f` fail with `EFBIG`. By default `SIGXFSZ` would end the process, and
/// every session with it. An embedder's own choice for the signal is left alone.
pub fn survive_file_size_limit() {
    // A handler rather than `SIG_IGN`, which children would inherit.
    extern "C" fn do_nothing(_signal: libc::c_int) {}

    // SAFETY: Zeroes are a valid `sigaction`, both calls get pointers to that local or null, and a
    // handler that does nothing is safe to run at any moment.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGXFSZ, std::ptr::null(), &raw mut action);
        if action.sa_sigaction == libc::SIG_DFL {
            action.sa_sigaction = do_nothing as *const () as libc::sighandler_t;
            action.sa_flags = libc::SA_RESTART | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGXFSZ, &raw const action, std::ptr::null_mut());
        }
    }
}
