//! What an import must pass before its body runs.

use carrel_contract::capability::{Capability, Grant};
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use futures::future::BoxFuture;

/// Finds the grant that these arguments use, or refuses them. None means that the body's own,
/// finer check will name it.
pub type Check<P, Arguments> = fn(&P, &Arguments) -> Result<Option<Grant>, Refusal>;

type MachineCheck<P, Arguments> = Box<dyn Fn(&P, &Arguments) -> Result<(), Refusal> + Send + Sync>;
type Explain<P, A> = Box<dyn Fn(&P, &A, Refusal) -> BoxFuture<'static, Refusal> + Send + Sync>;

pub(super) enum Right<P, Arguments> {
    Capability(Capability),
    Scoped(Check<P, Arguments>),
    Machine(MachineCheck<P, Arguments>),
}

/// How an asynchronous import waits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WaitKind {
    /// Until its origin is cancelled or its epoch ends.
    Plain,
    /// The same, with its call's clock paused: it waits for a person or a model.
    ForAnswer,
    /// The same, with its handler's clock paused: it waits for a program or a request.
    ForMachine,
    /// It begins in its epoch and may end in the next. Only its first poll may have an effect.
    AcrossEpochs,
    /// It watches its own origin, and a stale refusal is slow. See `calls.park` in the WIT.
    Park,
}

/// There is no way to make one that checks nothing.
pub struct Needs<P, Arguments> {
    pub(super) right: Right<P, Arguments>,
    pub(super) explain: Option<Explain<P, Arguments>>,
    pub(super) rate: Option<Limit>,
    pub(super) before_start: bool,
    pub(super) own_epoch_only: bool,
    pub(super) outlives_epoch: bool,
    pub(super) wait_kind: WaitKind,
}

impl<P, Arguments> Needs<P, Arguments> {
    /// A capability that has no scope. The import is refused until the session has started.
    pub fn capability(capability: Capability) -> Self {
        Needs::of(Right::Capability(capability))
    }

    /// A right that depends on the arguments.
    pub fn scoped(check: Check<P, Arguments>) -> Self {
        Needs::of(Right::Scoped(check))
    }

    /// The capability for a path, program, host or variable. The system's policy judges each again once
    /// it is resolved, and names the grant. They are no part of the session, so activation may use them.
    pub fn machine(
        check: impl Fn(&P, &Arguments) -> Result<(), Refusal> + Send + Sync + 'static,
    ) -> Self {
        Needs::of(Right::Machine(Box::new(check))).before_start()
    }

    /// Lets an import that may wait improve a refusal with what takes time to find out.
    pub fn explained_by(
        self,
        explain: impl Fn(&P, &Arguments, Refusal) -> BoxFuture<'static, Refusal> + Send + Sync + 'static,
    ) -> Self {
        Needs { explain: Some(Box::new(explain)), ..self }
    }

    fn of(right: Right<P, Arguments>) -> Self {
        Needs {
            right,
            explain: None,
            rate: None,
            before_start: false,
            own_epoch_only: false,
            outlives_epoch: false,
            wait_kind: WaitKind::Plain,
        }
    }

    /// Each call counts against this rate. One that is over it waits its turn, except for log lines
    /// and renames, which are refused: a loop of those has to end.
    pub fn rate(self, rate: Limit) -> Self {
        Needs { rate: Some(rate), ..self }
    }

    /// It does not act on the session, so it is allowed during activation.
    pub fn before_start(self) -> Self {
        Needs { before_start: true, ..self }
    }

    /// It registers something: allowed during activation, and not with a later epoch's context.
    pub fn registers(self) -> Self {
        Needs { before_start: true, own_epoch_only: true, ..self.rate(Limit::RegistrationRate) }
    }

    /// It answers at once, has no effect, and reads only what the instance has been given. That is as
    /// good as the instance's own memory, so a command may go on reading it after its epoch has ended.
    pub fn only_rereads(self) -> Self {
        Needs { outlives_epoch: true, before_start: true, ..self }
    }

    /// The rate for which a call may have to wait.
    pub(super) fn pace(&self) -> Option<Limit> {
        self.rate.filter(|rate| !matches!(rate, Limit::LogRate | Limit::RenameRate))
    }

    /// Whether a call may have to wait for the user to grant what it needs.
    pub(super) fn may_ask(&self) -> bool {
        !self.outlives_epoch && !matches!(self.right, Right::Capability(it) if it.is_baseline())
    }

    pub fn wait_kind(self, wait_kind: WaitKind) -> Self {
        Needs { wait_kind, ..self }
    }
}
