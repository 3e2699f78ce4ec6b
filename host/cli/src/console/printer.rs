//! Printing what sessions do, for a person or as JSON lines.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use carrel_host::{printable, surrogates};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::terminal::Terminal;
use crate::play::Update;

/// Shorter work is over before a bar could be read.
const BAR_DELAY: Duration = Duration::from_millis(400);
/// Past this much text, what has been gathered is printed and gathering starts again.
const MOST_GATHERED: usize = 16 << 20;

pub(crate) struct Printer {
    pub(super) json: bool,
    sessions: usize,
    terminal: Option<Arc<Terminal>>,
    bar: Mutex<Option<ProgressBar>>,
    gathered: Mutex<Option<Gathered>>,
    /// Cancelled when nobody reads the output any more.
    pub(crate) closed: CancellationToken,
}

/// Many sessions with one input say much the same, so a person sees each line once, with a count.
#[derive(Default)]
struct Gathered {
    lines: HashMap<(Stream, String), Tally>,
    bytes: usize,
}

struct Tally {
    order: usize,
    first_session: usize,
    times: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stream {
    Results,
    Diagnostics,
}

/// A stretch of work. Dropping it removes its bar and prints what was gathered.
pub(crate) struct Work<'a> {
    printer: &'a Printer,
    pub(crate) bar: ProgressBar,
    reveal: JoinHandle<()>,
}

impl Printer {
    pub(crate) fn new(json: bool, sessions: usize, terminal: Option<Arc<Terminal>>) -> Printer {
        Printer {
            json,
            sessions,
            terminal,
            bar: Mutex::default(),
            gathered: Mutex::default(),
            closed: CancellationToken::new(),
        }
    }

    pub(crate) fn print(&self, session: usize, update: &Update) {
        if self.json {
            return self.print_json(&update.to_json(session));
        }
        let text = update.to_string();
        if text.is_empty() {
            return;
        }
        // The indent keeps an extension's second line from passing for one of Carrel's own.
        let text = printable(&text).replace('\n', "\n    ");
        let stream = if update.is_diagnostic() { Stream::Diagnostics } else { Stream::Results };
        let mut guard = self.gathered.lock();
        let Some(gathered) = guard.as_mut() else {
            drop(guard);
            return self.write_tallied(stream, &text, session, 1);
        };
        let order = gathered.lines.len();
        let length = text.len();
        let first = Tally { order, first_session: session, times: 0 };
        let tally = gathered.lines.entry((stream, text)).or_insert(first);
        tally.times += 1;
        gathered.bytes += if tally.times == 1 { length + size_of::<Tally>() } else { 0 };
        if gathered.bytes > MOST_GATHERED {
            drop(guard);
            self.flush();
        }
    }

    pub(super) fn print_json(&self, line: &Value) {
        self.write(Stream::Results, &escape_controls(&surrogates::decode(&line.to_string())));
    }

    /// Says something of Carrel's own, which belongs to no session.
    pub(crate) fn note(&self, text: &str) {
        self.write(Stream::Diagnostics, &printable(text));
    }

    /// Answers a request such as `:help`, without disturbing JSON output.
    pub(crate) fn answer(&self, text: &str) {
        self.write(if self.json { Stream::Diagnostics } else { Stream::Results }, &printable(text));
    }

    /// Begins `length` steps of work, or with none, work of unknown length.
    pub(crate) fn work(&self, message: &str, length: Option<usize>) -> Work<'_> {
        *self.gathered.lock() = (self.sessions > 1).then(Gathered::default);
        let template = match length {
            Some(_) => "{msg} {bar:32} {percent}% {elapsed}",
            None => "{spinner} {msg} {elapsed}",
        };
        let style = ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar());
        let bar =
            ProgressBar::with_draw_target(length.map(|n| n as u64), ProgressDrawTarget::hidden());
        let bar = bar.with_style(style).with_message(message.to_owned());
        *self.bar.lock() = Some(bar.clone());
        let shown = bar.clone();
        let reveal = tokio::spawn(async move {
            tokio::time::sleep(BAR_DELAY).await;
            if io::stderr().is_terminal() && !shown.is_finished() {
                shown.set_draw_target(ProgressDrawTarget::stderr());
                shown.enable_steady_tick(Duration::from_millis(120));
            }
        });
        Work { printer: self, bar, reveal }
    }

    /// Clears the screen's last line for a question, and prints whatever led up to it.
    pub(super) fn make_room(&self) {
        self.remove_bar();
        self.flush();
    }

    fn remove_bar(&self) {
        if let Some(bar) = self.bar.lock().take() {
            bar.finish_and_clear();
        }
    }

    fn flush(&self) {
        let gathered = self.gathered.lock().as_mut().map(std::mem::take);
        self.write_gathered(gathered);
    }

    fn write_gathered(&self, gathered: Option<Gathered>) {
        let mut lines: Vec<_> = gathered.unwrap_or_default().lines.into_iter().collect();
        lines.sort_by_key(|(_, tally)| tally.order);
        for ((stream, text), tally) in lines {
            self.write_tallied(stream, &text, tally.first_session, tally.times);
        }
    }

    fn write_tallied(&self, stream: Stream, text: &str, session: usize, times: usize) {
        let label = match times {
            _ if self.sessions == 1 => return self.write(stream, text),
            1 => format!("#{session}"),
            _ => format!("{times}×"),
        };
        let width = self.sessions.to_string().len() + 2;
        let text = text.replace('\n', &format!("\n{:width$} ", ""));
        self.write(stream, &format!("{label:>width$} {text}"));
    }

    fn write(&self, stream: Stream, text: &str) {
        let on_screen = || stream == Stream::Diagnostics || io::stdout().is_terminal();
        if self.terminal.as_ref().is_some_and(|terminal| on_screen() && terminal.print_above(text))
        {
            return;
        }
        let line = format!("{text}\n");
        let write = || match stream {
            Stream::Results => io::stdout().write_all(line.as_bytes()),
            Stream::Diagnostics => io::stderr().write_all(line.as_bytes()),
        };
        let bar = self.bar.lock().clone().filter(|bar| !bar.is_hidden() && on_screen());
        let written = match bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        };
        if written.is_err() && stream == Stream::Results {
            self.closed.cancel();
        }
    }
}

impl Drop for Work<'_> {
    fn drop(&mut self) {
        self.reveal.abort();
        self.printer.remove_bar();
        let gathered = self.printer.gathered.lock().take();
        self.printer.write_gathered(gathered);
    }
}

/// JSON allows some control characters inside strings, which a terminal or a line reader obeys.
pub(super) fn escape_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                escaped += &format!("\\u{:04x}", u32::from(character));
            }
            _ => escaped.push(character),
        }
    }
    escaped
}
