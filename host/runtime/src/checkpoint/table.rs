//! The imports by name, so that WASI can call them as the guest itself would.

use std::collections::HashMap;
use std::sync::Arc;

use carrel_contract::refusal::Refusal;

use super::import::{Import, Work};
use super::wasi::{Erased, Gate, mismatch};
use super::{Consent, Pass, Permit, WaitKind, Weigh};
use crate::definition::Definition;
use crate::instance::{Lease, Quota, WasiNotes};
use crate::wit::types::{Error, Origin};

type Entry<O> = Box<dyn Fn(Pass<O>, Erased) -> Work<Erased> + Send + Sync>;

/// Its keys are as in `files.open`.
pub(crate) struct Table<O: Consent>(HashMap<String, Entry<O>>);

impl<O: Consent> Table<O> {
    pub(super) fn new() -> Table<O> {
        Table(HashMap::new())
    }

    pub(super) fn add<P, A, R>(&mut self, interface: &str, name: &str, import: Arc<Import<P, A, R>>)
    where
        P: Permit<Owner = O>,
        A: Weigh + Send + Sync + 'static,
        R: Send + 'static,
    {
        let entry = move |pass: Pass<O>, arguments: Erased| -> Work<Erased> {
            let import = Arc::clone(&import);
            Box::pin(async move {
                let arguments = *arguments.downcast().map_err(|_| mismatch(pass.operation))?;
                let answer = if import.needs.wait_kind == WaitKind::ForMachine {
                    // WASI names no call. With only one under way, an abort of that ends the wait.
                    let origin = Origin { call: pass.instance().only_call(), ticket: 0 };
                    import.wait(&pass, origin, true, arguments).await?
                } else {
                    import.block(&pass, arguments).await?
                };
                Ok(Box::new(answer) as Erased)
            })
        };
        self.0.insert(format!("{interface}.{name}"), Box::new(entry));
    }
}

/// The imports, as an instance's own context reaches them.
pub(super) struct OwnImports<O: Consent> {
    pub(super) table: Arc<Table<O>>,
    pub(super) pass: Pass<O>,
}

impl<O: Consent> OwnImports<O> {
    fn pass_for(&self, name: &'static str) -> Pass<O> {
        let operation = name.split_once('.').map_or(name, |(_, function)| function);
        Pass { operation, ..self.pass.clone() }
    }
}

impl<O: Consent> Gate for OwnImports<O> {
    fn start(&self, name: &'static str, arguments: Erased) -> Work<Erased> {
        match self.table.0.get(name) {
            Some(entry) => entry(self.pass_for(name), arguments),
            None => Box::pin(std::future::ready(Err(mismatch(name)))),
        }
    }

    fn explain(&self, name: &'static str, refusal: Refusal) -> Error {
        self.pass_for(name).explain(None, refusal)
    }

    fn lease(&self, bytes: usize) -> Result<Erased, Refusal> {
        Ok(Box::new(Lease::take(self.pass.instance(), Quota::QueueSize, bytes)?))
    }

    fn definition(&self) -> &Definition {
        &self.pass.instance().definition
    }

    fn notes(&self) -> &WasiNotes {
        &self.pass.instance().wasi
    }
}
