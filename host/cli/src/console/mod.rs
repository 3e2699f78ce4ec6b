//! The person at `carrel run`, or the program that stands in for one.

mod audit;
mod dialogs;
mod input;
mod printer;
mod repl;
mod summary;
mod terminal;

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use carrel_host::{
    Answer, Dialog, Extension, Failure, GrantAnswer, GrantQuestion, Recovery, Report,
};

pub(crate) use self::audit::Log;
use self::audit::Needs;
use self::dialogs::Dialogs;
pub(crate) use self::input::Input;
pub(crate) use self::printer::Printer;
pub(crate) use self::repl::Repl;
pub(crate) use self::terminal::Terminal;
use crate::loading::Rebuilder;
use crate::play::{Frontend, Update};

pub(crate) struct Console {
    printer: Printer,
    dialogs: Option<Dialogs>,
    rebuilder: Rebuilder,
    log: Option<Log>,
    needs: Needs,
}

impl Console {
    pub(crate) fn new(
        printer: Printer,
        terminal: Option<Arc<Terminal>>,
        rebuilder: Rebuilder,
        log: Option<Log>,
    ) -> Console {
        let dialogs = terminal.map(Dialogs::new);
        Console { printer, dialogs, rebuilder, log, needs: Needs::default() }
    }

    /// Forgets the answers and builds that sessions shared for the last input.
    pub(crate) async fn next_input(&self) {
        self.rebuilder.forget().await;
        if let Some(dialogs) = &self.dialogs {
            dialogs.forget();
        }
    }

    /// Fails if the log is incomplete.
    pub(crate) fn finish(&self) -> Result<()> {
        self.log.as_ref().map_or(Ok(()), Log::finish)
    }
}

#[async_trait]
impl Frontend for Console {
    fn show(&self, session: usize, update: Update) {
        if let Update::Report(report @ (Report::Used { .. } | Report::Denied { .. })) = &update {
            self.needs.record(report);
            if let Some(log) = &self.log {
                log.record(session, report);
            }
        }
        if !matches!(update, Update::Report(Report::Used { .. })) {
            self.printer.print(session, &update);
        }
    }

    fn cannot_open(&self, session: usize, cause: Update) {
        if self.printer.json {
            self.printer.print(session, &cause);
        }
    }

    fn has_ui(&self) -> bool {
        self.dialogs.is_some()
    }

    async fn ask(&self, session: usize, extension: &str, dialog: Dialog) -> Answer {
        let Some(dialogs) = &self.dialogs else { return Answer::Dismissed };
        dialogs.ask(&self.printer, session, &format!("[{extension}]"), dialog).await
    }

    async fn recover(&self, session: usize, failure: &Failure) -> Recovery {
        let Some(dialogs) = &self.dialogs else { return Recovery::Stop };
        dialogs.ask(&self.printer, session, "Carrel", Dialog::recovery(failure)).await.recovery()
    }

    fn grants(&self) -> bool {
        self.dialogs.is_some()
    }

    async fn ask_grant(&self, session: usize, question: &GrantQuestion) -> GrantAnswer {
        let Some(dialogs) = &self.dialogs else { return GrantAnswer::No };
        question.answer(&dialogs.ask(&self.printer, session, "Carrel", question.dialog()).await)
    }

    async fn reload(&self) -> Result<Option<Vec<Extension>>> {
        self.rebuilder.extensions().await.map(Some)
    }
}
