//! Every limit, with its default and the reason for it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

const KIB: u64 = 1024;
const MIB: u64 = 1024 * KIB;
const GIB: u64 = 1024 * MIB;
const SECOND: u64 = 1000;

/// What a limit's number counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// Bytes, written `64KiB`, `128MiB` or `4GiB`.
    Bytes,
    /// Milliseconds, written `500ms`, `30s` or `10min`.
    Milliseconds,
    /// A plain number.
    Count,
}

impl Unit {
    /// Largest first, so that the first to divide a value is the best way to show it.
    fn suffixes(self) -> &'static [(&'static str, u64)] {
        match self {
            Unit::Bytes => &[("GiB", GIB), ("MiB", MIB), ("KiB", KIB), ("B", 1)],
            Unit::Milliseconds => &[("min", 60 * SECOND), ("s", SECOND), ("ms", 1)],
            Unit::Count => &[("", 1)],
        }
    }
}

macro_rules! limits {
    ($(#[doc = $doc:literal] $variant:ident $name:literal = $default:expr, $unit:ident;)*) => {
        /// Something that the host bounds. See [`Limits`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Limit {
            $(#[doc = $doc] $variant,)*
        }

        impl Limit {
            /// Every limit.
            pub const ALL: &[Limit] = &[$(Limit::$variant,)*];
        }

        const ROWS: &[(&str, u64, Unit, &str)] = &[$(($name, $default, Unit::$unit, $doc),)*];
    };
}

limits! {
    // A large npm package starts near 50 MiB, and compiling 5 MB more of JavaScript takes up to 150 MiB.
    /// Memory of an instance, all memories and tables summed
    Memory "memory" = 512 * MIB, Bytes;
    // Parsing a file of many megabytes in an interpreter takes about a second.
    /// CPU time that an instance may use without once waiting. A call that someone waits for then runs at half speed, up to ten times this, and has a second more for each 5 MB that it is given to read
    CpuTime "cpu-time" = 2 * SECOND, Milliseconds;
    // An interpreter takes this long over what native code does in a second or two.
    /// CPU time that one call may use at full speed, after which it is throttled like background work
    BurstTime "burst-time" = 30 * SECOND, Milliseconds;
    // No handler computes or sleeps for this long on purpose.
    /// Wall time of a handler or of activation, not counting its dialogs, model calls, programs, requests and blocking imports
    HandlerTime "handler-time" = 30 * SECOND, Milliseconds;
    // Long enough for a build that is run synchronously.
    /// Wall time of one blocking import
    BlockingTime "blocking-time" = 120 * SECOND, Milliseconds;
    // Tools and commands wait for people and for long jobs, and can be aborted.
    /// Wall time of a tool or command, where 0 is no limit
    ToolTime "tool-time" = 0, Milliseconds;
    // About as long as a person will wait after pressing Escape.
    /// Time from an abort or timeout until the instance is dropped
    GraceTime "grace-time" = 2 * SECOND, Milliseconds;
    /// Time for all shutdown handlers of a session; set for the host
    ShutdownTime "shutdown-time" = 2 * SECOND, Milliseconds;
    // An image of 20 MiB in base64, and the message around it.
    /// One value that an extension reads whole or gives, and what its answer changes
    ValueSize "value-size" = 32 * MIB, Bytes;
    // Four times the largest history that Pi opens. A request to the model may hold each image again.
    /// History and payloads that are kept for a session, set for the host; and those that an instance keeps alive
    SharedSize "shared-size" = 2 * GIB, Bytes;
    // The depth at which serde_json stops.
    /// Nesting of JSON from a guest, at most 128
    JsonDepth "json-depth" = 128, Count;
    // Six times a Python component.
    /// A component file
    ComponentSize "component-size" = 128 * MIB, Bytes;
    /// Time to compile a component in a child process
    CompileTime "compile-time" = 120 * SECOND, Milliseconds;
    /// Memory to compile a component in a child process
    CompileMemory "compile-memory" = 4 * GIB, Bytes;
    // Enough to ride out a rare bug, too few to hide a constant one.
    /// Restarts of an instance within `restart-window`
    Restarts "restarts" = 3, Count;
    /// The period over which restarts are counted
    RestartWindow "restart-window" = 600 * SECOND, Milliseconds;
    /// Handles that an instance holds, and tasks that it keeps alive
    Handles "handles" = 10_000, Count;
    /// Calls under way in one instance
    Calls "calls" = 256, Count;
    /// Timers, dialogs and other waiting imports under way in one instance
    Waits "waits" = 1000, Count;
    /// Dialogs that an instance has open, beyond which they wait
    Dialogs "dialogs" = 8, Count;
    // Far more than anyone answers with care. With 0 nobody is asked.
    /// Questions about grants that an extension may cause in one epoch
    Questions "questions" = 50, Count;
    // The largest published extensions register about a hundred things.
    /// Handlers, tools, commands, flags, shortcuts and status keys of an instance
    Registrations "registrations" = 1000, Count;
    /// The text of an instance's registrations
    RegistrationSize "registration-size" = 4 * MIB, Bytes;
    // So that all that may be registered can be at once.
    /// Changes to an instance's registrations in a second
    RegistrationRate "registration-rate" = 1000, Count;
    /// Log lines, lines of output and reported errors in a second
    LogRate "log-rate" = 1000, Count;
    /// One log line, notice or error message, beyond which it is cut
    TextSize "text-size" = 64 * KIB, Bytes;
    // A spinner redraws about twelve times a second.
    /// Notices, dialogs, frames, status changes and progress reports in a second
    UiRate "ui-rate" = 1000, Count;
    // A screen with a few overlays, and a widget for each of many jobs.
    /// Screens, overlays, widgets and other views that an instance has open in the terminal
    Views "views" = 100, Count;
    // A large terminal with two colours in every cell, or twenty thousand lines of a tool's output.
    /// The text of one frame, or of one paste
    FrameSize "frame-size" = 2 * MIB, Bytes;
    /// The frames and images of an instance that the agent keeps on the screen
    ScreenSize "screen-size" = 128 * MIB, Bytes;
    /// Messages, entries, labels and session operations in a second
    MessageRate "message-rate" = 200, Count;
    // Well above any person or namer, and low enough to stop a loop driven by a timer.
    /// Renames in a second
    RenameRate "rename-rate" = 20, Count;
    /// Bus messages in a second
    BusRate "bus-rate" = 2000, Count;
    /// Turns and bus messages that an instance has queued
    Queue "queue" = 1000, Count;
    /// Bytes that an instance has queued or in flight in the host
    QueueSize "queue-size" = 64 * MIB, Bytes;
    /// Entries, labels, messages and sessions that an extension adds, until the embedder replaces the session
    HistorySize "history-size" = 256 * MIB, Bytes;
    /// An extension's private folder
    StorageSize "storage-size" = 64 * MIB, Bytes;
    /// Files and folders in an extension's private folder
    StorageFiles "storage-files" = 10_000, Count;
    // A build of a large Rust or C++ project writes several gigabytes.
    /// What an instance and its programs write to granted folders and the temporary one
    WriteSize "write-size" = 16 * GIB, Bytes;
    // The usual `ulimit -n` of a whole process.
    /// Files that an instance has open
    OpenFiles "open-files" = 1024, Count;
    /// Programs that an instance has running
    Children "children" = 16, Count;
    // A parallel build has a few for each core.
    /// Processes of one program and all that it starts
    ProgramProcesses "program-processes" = 1024, Count;
    // Linking a browser takes about half of this.
    /// Memory of one program and all that it starts
    ProgramMemory "program-memory" = 16 * GIB, Bytes;
    // A quarter of an hour on sixteen cores, or a day of a busy development server.
    /// CPU time of one program and all that it starts
    ProgramCpuTime "program-cpu-time" = 240 * 60 * SECOND, Milliseconds;
    // As long as Pi waits between the two signals.
    /// Time from asking a program to end until it is killed, and extra `shutdown-time` for a handler that runs one
    ProgramGrace "program-grace" = 5 * SECOND, Milliseconds;
    // The packages that fan out start eight at most.
    /// Subagents that an extension has running, with those that they start
    Subagents "subagents" = 32, Count;
    // The packages that nest them stop at two.
    /// How deep an extension's subagents may nest
    SubagentDepth "subagent-depth" = 3, Count;
    // Ten subagents of fifty requests each, with a context of 100,000 tokens.
    /// Tokens that an extension's subagents use between two prompts of the user, cached ones included
    SubagentTokens "subagent-tokens" = 50_000_000, Count;
    /// HTTP requests that an instance has in flight
    Requests "requests" = 32, Count;
    /// One HTTP response body
    ResponseSize "response-size" = 256 * MIB, Bytes;
    /// One HTTP exchange, its body included
    RequestTime "request-time" = 600 * SECOND, Milliseconds;
    // A browser opens six connections to a server, and a pool of database clients ten or twenty.
    /// Sockets and servers that an instance has open, with the connections and requests that those have taken
    Sockets "sockets" = 256, Count;
}

impl Limit {
    /// The name in configuration files and error messages.
    pub fn name(self) -> &'static str {
        ROWS[self as usize].0
    }

    /// What its number counts.
    pub fn unit(self) -> Unit {
        ROWS[self as usize].2
    }

    /// What it bounds, in plain words.
    pub fn description(self) -> &'static str {
        ROWS[self as usize].3.trim_start()
    }

    /// Reads a value as people write it, such as `128MiB` or `30 s`.
    pub fn parse_value(self, text: &str) -> Result<u64, LimitError> {
        let text = text.trim();
        let digits = text.find(|c: char| !c.is_ascii_digit());
        let (number, suffix) = text.split_at(digits.unwrap_or(text.len()));
        let mut suffixes = self.unit().suffixes().iter();
        let scale = suffixes.find(|(name, _)| name.eq_ignore_ascii_case(suffix.trim()));
        let value = match (number.parse::<u64>(), scale) {
            (Ok(number), Some((_, scale))) => number.checked_mul(*scale),
            (Ok(0), None) if suffix.is_empty() => Some(0),
            _ => None,
        };
        value.ok_or_else(|| LimitError::Value {
            limit: self,
            text: text.to_owned(),
            example: self.format_value(ROWS[self as usize].1.max(1)),
        })
    }

    /// Writes a value as [`Limit::parse_value`] reads it.
    pub fn format_value(self, value: u64) -> String {
        let mut suffixes = self.unit().suffixes().iter();
        match suffixes.find(|(_, scale)| value.is_multiple_of(*scale)) {
            Some((suffix, scale)) if value > 0 => format!("{}{suffix}", value / scale),
            _ => value.to_string(),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Limit {
    type Err = LimitError;

    fn from_str(name: &str) -> Result<Limit, LimitError> {
        let nearest = Limit::ALL
            .iter()
            .min_by_key(|limit| strsim::damerau_levenshtein(limit.name(), name))
            .map_or(Limit::Memory, |limit| *limit);
        if nearest.name() == name {
            return Ok(nearest);
        }
        Err(LimitError::Name { name: name.to_owned(), nearest })
    }
}

/// A limit's name or value could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LimitError {
    /// There is no limit of that name.
    #[error("there is no limit named `{name}`; did you mean `{nearest}`?")]
    #[non_exhaustive]
    Name {
        /// What was written.
        name: String,
        /// The limit with the most similar name.
        nearest: Limit,
    },
    /// The value is not a whole number with the limit's unit.
    #[error("`{text}` is not a value for `{limit}`; write it like `{example}`")]
    #[non_exhaustive]
    Value {
        /// The limit being set.
        limit: Limit,
        /// What was written.
        text: String,
        /// A value that would be accepted.
        example: String,
    },
}

/// Values for the limits. One that is not set for an extension comes from the host, and one that
/// is not set there has its default.
///
/// ```
/// use carrel_host::{Limit, Limits};
///
/// let limits = Limits::new().with(Limit::HandlerTime, 5_000);
/// assert_eq!(limits.get(Limit::HandlerTime), 5_000);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits([Option<u64>; ROWS.len()]);

impl Default for Limits {
    fn default() -> Limits {
        Limits([None; ROWS.len()])
    }
}

impl Limits {
    /// Limits with nothing set.
    pub fn new() -> Limits {
        Limits::default()
    }

    /// Sets one limit, in its [`Unit`].
    #[must_use]
    pub fn with(mut self, limit: Limit, value: u64) -> Limits {
        self.0[limit as usize] = Some(value);
        self
    }

    /// The value of one limit, in its [`Unit`].
    pub fn get(&self, limit: Limit) -> u64 {
        self.0[limit as usize].unwrap_or(ROWS[limit as usize].1)
    }

    #[doc(hidden)]
    pub fn count(&self, limit: Limit) -> usize {
        usize::try_from(self.get(limit)).unwrap_or(usize::MAX)
    }

    #[doc(hidden)]
    pub fn duration(&self, limit: Limit) -> Duration {
        // Far enough away to mean never, and near enough to add to an `Instant`.
        const TEN_YEARS: u64 = 10 * 365 * 24 * 3600 * SECOND;
        Duration::from_millis(self.get(limit).min(TEN_YEARS))
    }

    /// These limits, with those of `base` where they set none.
    #[must_use]
    pub fn over(&self, base: &Limits) -> Limits {
        Limits(std::array::from_fn(|index| self.0[index].or(base.0[index])))
    }

    /// Says that `what` went past `limit`, and how to raise it.
    #[doc(hidden)]
    pub fn exceeded(&self, limit: Limit, what: impl fmt::Display) -> String {
        let value = limit.format_value(self.get(limit));
        format!("{what}: the `{limit}` limit is {value}; to allow more, raise `limits.{limit}`")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_reads_back_as_it_is_written() {
        for &limit in Limit::ALL {
            let value = Limits::new().get(limit);
            assert_eq!(limit.parse_value(&limit.format_value(value)).unwrap(), value);
            assert_eq!(limit.name().parse::<Limit>().unwrap(), limit);
        }
    }

    #[test]
    fn a_value_without_its_unit_is_refused_with_an_example() {
        let error = Limit::Memory.parse_value("128").unwrap_err();
        assert_eq!(error.to_string(), "`128` is not a value for `memory`; write it like `512MiB`");
        assert_eq!(Limit::Memory.parse_value(" 64 mib ").unwrap(), 64 * MIB);
    }

    #[test]
    fn an_extension_falls_back_to_the_host_then_the_default() {
        let host = Limits::new().with(Limit::Calls, 1).with(Limit::Waits, 2);
        let limits = Limits::new().with(Limit::Calls, 3).over(&host);
        let values = [Limit::Calls, Limit::Waits, Limit::Restarts].map(|limit| limits.get(limit));
        assert_eq!(values, [3, 2, 3]);
    }
}
