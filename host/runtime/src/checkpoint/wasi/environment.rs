//! `wasi:cli/environment`.

use wasmtime_wasi::p2::bindings::cli::environment;

use super::Wasi;

impl environment::Host for Wasi {
    fn get_environment(&mut self) -> wasmtime::Result<Vec<(String, String)>> {
        Ok(self.host.call_now("environment.list-variables", ()).unwrap_or_default())
    }

    fn get_arguments(&mut self) -> wasmtime::Result<Vec<String>> {
        Ok(vec![self.host.definition().name.clone()])
    }

    fn initial_cwd(&mut self) -> wasmtime::Result<Option<String>> {
        let folders: Option<Vec<String>> = self.host.call_now("wasi.get-folders", ());
        let cwd = folders.and_then(|folders| folders.into_iter().next());
        if let Some(cwd) = &cwd {
            self.host.notes().enter_folder(cwd);
        }
        Ok(cwd)
    }
}
