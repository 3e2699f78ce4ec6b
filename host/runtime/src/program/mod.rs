//! A compiled and linked component, from which instances are started.

mod plain;
mod schema;
mod store;

use std::sync::Arc;

use carrel_contract::error::{LoadErrorKind, Problem};
use carrel_contract::limits::Limits;
use tracing::Span;

use self::store::Template;
use crate::account::Account;
use crate::artifact::{self, API_VERSION, Artifact};
use crate::checkpoint::{Consent, Linker};
use crate::context::Context;
use crate::definition::Definition;
use crate::engine::{Compiler, Footprint, Layout, Room};
use crate::instance::{Instance, Supervisor};

pub struct Program<O: Consent> {
    pub definition: Arc<Definition>,
    /// What each instance takes of the pool.
    pub footprint: Footprint,
    template: Arc<Template<O>>,
}

impl<O: Consent> Program<O> {
    pub async fn compile(
        compiler: &Compiler,
        linker: &Linker<O>,
        artifact: &Artifact,
        name: String,
        limits: Limits,
    ) -> Result<Program<O>, Problem> {
        artifact::check_size(artifact.size() as u64, &limits)?;
        let (code, digest) = artifact.code();
        let component = compiler.compile(code, digest, &limits).await?;
        let template = Template::new(linker, &component, artifact).map_err(|error| {
            let advice = "build it with a Carrel SDK";
            let message = match artifact.is_plain() {
                true => format!("its functions cannot become tools: {error:#}"),
                false => {
                    format!("it does not match API version {API_VERSION}: {error:#}; {advice}")
                }
            };
            Problem(LoadErrorKind::WrongWorld, message)
        })?;
        let needs = component.resources_required();
        let footprint = Footprint {
            stacks: artifact.outline.stacks.max(1),
            memories: needs.as_ref().map_or(1, |needs| needs.num_memories),
            tables: needs.as_ref().map_or(1, |needs| needs.num_tables),
        };
        let engine = Arc::clone(&compiler.engine);
        let definition = Definition {
            name,
            limits: Arc::new(limits),
            overlaps_calls: artifact.outline.overlaps_calls && !artifact.is_plain(),
            copied_data: if engine.layout == Layout::Dense { artifact.outline.data } else { 0 },
            root_files: artifact.root_files().collect(),
            engine,
        };
        Ok(Program { definition: Arc::new(definition), footprint, template: Arc::new(template) })
    }

    /// Makes an instance, whose first call must be `activate`. Nothing runs until that is awaited.
    /// Whatever the instance does is traced in `span`.
    pub fn start(
        &self,
        session: &Arc<O>,
        account: Arc<Account>,
        context: Arc<Context<O>>,
        state: O::State,
        room: Room,
        span: Span,
    ) -> Arc<Instance<O>> {
        let definition = Arc::clone(&self.definition);
        let instance = Instance::new(definition, Arc::clone(session), account, context, state);
        let supervisor = Supervisor::new(&instance);
        let running =
            store::run(Arc::clone(&instance), Arc::clone(&self.template), supervisor.meter(), room);
        supervisor.install(running, span);
        instance
    }
}
