//! Reading edited lines from a terminal while other things print to it.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::termios::{self, OptionalActions, Termios};
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor, ExternalPrinter};
use tokio::sync::oneshot;

/// The same for input and for answers, since a read outlives the dialog that began it.
const PROMPT: &str = "> ";

/// How a read ended.
pub(crate) enum Typed {
    Line(String),
    /// Ctrl-C.
    Interrupt,
    /// Ctrl-D, or the terminal is gone.
    End,
}

/// A read cannot be cancelled. So there is at most one, and its line goes to whoever asked last and
/// still listens: a dialog takes the prompt over, and hands it back when it is withdrawn.
pub(crate) struct Terminal {
    readers: Mutex<Readers>,
    /// Prints above the prompt, while there is one.
    printer: Mutex<Option<Box<dyn ExternalPrinter + Send>>>,
    settings: Option<Termios>,
}

#[derive(Default)]
struct Readers {
    waiting: Vec<oneshot::Sender<Typed>>,
    reading: bool,
    history: Vec<String>,
    /// A line that was finished after its dialog was withdrawn, and before the next input was due.
    unclaimed: Option<String>,
}

impl Terminal {
    /// The terminal, if a person can both type and see questions.
    pub(crate) fn open() -> Option<Arc<Terminal>> {
        (io::stdin().is_terminal() && io::stderr().is_terminal()).then(|| {
            let settings = termios::tcgetattr(io::stdin()).ok();
            Arc::new(Terminal { readers: Mutex::default(), printer: Mutex::default(), settings })
        })
    }

    /// Reads a line of input. Unlike an answer, it may have been typed before it was asked for.
    pub(crate) async fn read_input(self: &Arc<Terminal>) -> Typed {
        let early = self.readers.lock().unclaimed.take();
        match early {
            Some(line) => Typed::Line(line),
            None => self.read("").await,
        }
    }

    /// Reads a line. If a new read is needed, it starts out holding `draft`.
    pub(crate) async fn read(self: &Arc<Terminal>, draft: &str) -> Typed {
        let (sender, receiver) = oneshot::channel();
        {
            let mut readers = self.readers.lock();
            readers.waiting.push(sender);
            if !std::mem::replace(&mut readers.reading, true) {
                let terminal = Arc::clone(self);
                let draft = draft.to_owned();
                std::thread::spawn(move || terminal.deliver(terminal.edit(&draft)));
            }
        }
        receiver.await.unwrap_or(Typed::End)
    }

    /// Shows the prompt again for a reader that a dialog took it from.
    pub(crate) fn resume(self: &Arc<Terminal>) {
        let mut readers = self.readers.lock();
        readers.waiting.retain(|reader| !reader.is_closed());
        if !readers.waiting.is_empty() && !std::mem::replace(&mut readers.reading, true) {
            let terminal = Arc::clone(self);
            std::thread::spawn(move || terminal.deliver(terminal.edit("")));
        }
    }

    /// Offers `line` to the up arrow.
    pub(crate) fn remember(&self, line: &str) {
        self.readers.lock().history.push(line.to_owned());
    }

    /// Prints above the prompt. False if no prompt is showing.
    pub(crate) fn print_above(&self, text: &str) -> bool {
        let mut printer = self.printer.lock();
        printer.as_mut().is_some_and(|printer| printer.print(format!("{text}\n")).is_ok())
    }

    /// Undoes what a read that is still under way has done to the terminal.
    pub(crate) fn restore(&self) {
        if self.printer.lock().take().is_some()
            && let Some(settings) = &self.settings
        {
            // Nothing more can be done for a terminal that refuses these.
            termios::tcsetattr(io::stdin(), OptionalActions::Now, settings).ok();
            io::stderr().write_all(b"\r\x1b[K\x1b[?2004l").ok();
        }
    }

    fn edit(&self, draft: &str) -> Typed {
        // An editor takes SIGINT for as long as it lives, so it lives for one line.
        let read = || {
            let config = Config::builder().behavior(Behavior::PreferTerm).build();
            let mut editor = DefaultEditor::with_config(config)?;
            for line in &self.readers.lock().history {
                editor.add_history_entry(line)?;
            }
            if let Ok(printer) = editor.create_external_printer() {
                *self.printer.lock() = Some(Box::new(printer));
            }
            editor.readline_with_initial(PROMPT, (draft, ""))
        };
        let typed = match read() {
            Ok(line) => Typed::Line(line),
            Err(ReadlineError::Interrupted) => Typed::Interrupt,
            Err(_) => Typed::End,
        };
        *self.printer.lock() = None;
        typed
    }

    fn deliver(&self, mut typed: Typed) {
        let mut readers = self.readers.lock();
        readers.reading = false;
        while let Some(reader) = readers.waiting.pop() {
            let Err(unclaimed) = reader.send(typed) else { return };
            typed = unclaimed;
        }
        if let Typed::Line(line) = typed {
            readers.unclaimed = Some(line);
        }
    }
}
