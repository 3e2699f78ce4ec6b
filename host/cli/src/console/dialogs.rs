//! Asking extensions' questions on the terminal, one at a time.

use std::collections::HashSet;
use std::sync::Arc;

use carrel_host::{Answer, Dialog, DialogKind, single_line};
use tokio::sync::Mutex;

use super::Printer;
use super::terminal::{Terminal, Typed};

pub(super) struct Dialogs {
    terminal: Arc<Terminal>,
    /// Locked for as long as a question is on the screen.
    answered: Mutex<Vec<Answered>>,
}

/// Every session gets the same input, so one answer serves each session's copy of a question.
struct Answered {
    asker: String,
    dialog: Dialog,
    answer: Answer,
    given_to: HashSet<usize>,
}

impl Dialogs {
    pub(super) fn new(terminal: Arc<Terminal>) -> Dialogs {
        Dialogs { terminal, answered: Mutex::default() }
    }

    /// `asker` is an extension's name in brackets, so that none can pass for Carrel.
    pub(super) async fn ask(
        &self,
        printer: &Printer,
        session: usize,
        asker: &str,
        dialog: Dialog,
    ) -> Answer {
        let mut answered = self.answered.lock().await;
        for earlier in answered.iter_mut() {
            let is_same = earlier.asker == asker && earlier.dialog == dialog;
            if is_same && earlier.given_to.insert(session) {
                return earlier.answer.clone();
            }
        }
        printer.make_room();
        printer.note(&question(asker, &dialog));
        let mut open = OpenDialog { terminal: &self.terminal, printer, asker, is_answered: false };
        let answer = open.answer(&dialog.kind).await.unwrap_or(Answer::Dismissed);
        open.is_answered = true;
        let asker = asker.to_owned();
        let given_to = HashSet::from([session]);
        answered.push(Answered { asker, dialog, answer: answer.clone(), given_to });
        answer
    }

    /// An answer holds for one line of input, and no longer.
    pub(super) fn forget(&self) {
        if let Ok(mut answered) = self.answered.try_lock() {
            answered.clear();
        }
    }
}

fn question(asker: &str, dialog: &Dialog) -> String {
    let mut lines = vec![format!("{asker} asks: {}", dialog.title)];
    match &dialog.kind {
        DialogKind::Confirm { message } => lines.extend([message.clone(), "(y or n)".into()]),
        DialogKind::Select { options } => {
            let numbered =
                |(number, option): (usize, &String)| format!("{number}. {}", single_line(option));
            lines.extend((1..).zip(options).map(numbered));
            lines.push("(a number, or nothing to cancel)".into());
        }
        DialogKind::Input { placeholder } => {
            lines.extend(placeholder.clone());
            lines.push("(a line, or Ctrl-C to cancel)".into());
        }
        _ => lines.push("(text, with \\ and Enter for another line, or Ctrl-C to cancel)".into()),
    }
    lines.retain(|line| !line.is_empty());
    lines.join("\n").replace('\n', "\n    ")
}

/// A question on the screen.
struct OpenDialog<'a> {
    terminal: &'a Arc<Terminal>,
    printer: &'a Printer,
    asker: &'a str,
    is_answered: bool,
}

impl OpenDialog<'_> {
    async fn answer(&self, kind: &DialogKind) -> Option<Answer> {
        match kind {
            DialogKind::Confirm { .. } => loop {
                match self.line("").await?.trim().to_lowercase().as_str() {
                    "y" | "yes" => return Some(Answer::Confirmed(true)),
                    "n" | "no" | "" => return Some(Answer::Confirmed(false)),
                    _ => self.printer.note("    (y or n)"),
                }
            },
            DialogKind::Select { options } => loop {
                let line = self.line("").await.filter(|line| !line.trim().is_empty())?;
                let by_number = line.trim().parse::<usize>().ok().and_then(|n| n.checked_sub(1));
                let by_text = || options.iter().position(|it| it.eq_ignore_ascii_case(line.trim()));
                if let Some(index) =
                    by_number.filter(|index| *index < options.len()).or_else(by_text)
                {
                    return Some(Answer::Selected(index));
                }
                self.printer.note(&format!("    (a number from 1 to {})", options.len()));
            },
            DialogKind::Input { .. } => self.line("").await.map(Answer::Text),
            DialogKind::Editor { prefill } => {
                let mut text = self.line(prefill.as_deref().unwrap_or_default()).await?;
                while let Some(start) = text.strip_suffix('\\') {
                    text = format!("{start}\n{}", self.line("").await?);
                }
                Some(Answer::Text(text))
            }
            _ => None,
        }
    }

    async fn line(&self, draft: &str) -> Option<String> {
        match self.terminal.read(draft).await {
            Typed::Line(line) => Some(line),
            Typed::Interrupt | Typed::End => None,
        }
    }
}

impl Drop for OpenDialog<'_> {
    fn drop(&mut self) {
        if !self.is_answered {
            self.printer.note(&format!("{} no longer asks", self.asker));
        }
        self.terminal.resume();
    }
}
