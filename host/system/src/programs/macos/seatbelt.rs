//! Writing a Seatbelt profile. Nothing here does I/O.

use std::path::Path;

use carrel_contract::capability::pattern::{Part, Pattern};
use carrel_contract::capability::system_files::DEVICES;
use carrel_contract::capability::toolkits::{GIT_HISTORY_FILES, GIT_HISTORY_FOLDERS};

use crate::policy::files::{Act, Clause, Place};

/// What any program needs. It leaves out Apple Events and `lsopen`, which start programs outside the
/// sandbox, and the keychain.
const START: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow file-read-metadata file-map-executable)
(allow file-read* (literal "/"))
(allow file-read* file-write-data (subpath "/dev/fd"))
(allow ipc-posix-sem)
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.ngroups" "kern.usrstack64" "kern.version" "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.logger" "com.apple.logd"))
"#;

/// The loopback ports that a child may use, where `None` is all of them. Seatbelt can name no other host.
pub(super) struct Ports {
    pub(super) proxy: u16,
    pub(super) granted: Vec<Option<u16>>,
    pub(super) denied: Vec<u16>,
}

pub(super) fn profile(clauses: &[Clause], ports: &Ports, temporary: &Path) -> String {
    let mut profile = START.to_owned();
    let devices: Vec<String> =
        DEVICES.iter().map(|it| format!("(literal {})", quoted(it))).collect();
    profile += &format!("(allow file-read* file-write-data {})\n", devices.join(" "));
    for clause in clauses {
        let verdict = if clause.allows { "allow" } else { "deny" };
        let operations = match clause.act {
            Act::Read => "file-read-data file-read-xattr",
            Act::Write => "file-write* file-link",
            Act::Remove => "file-write-unlink",
        };
        profile += &format!("({verdict} {operations}");
        for place in &clause.places {
            profile += &format!("\n  {}", filter(place));
        }
        profile += ")\n";
    }
    profile += "(deny file-write-setugid)\n";

    let own = filter(&Place::Tree(temporary.to_owned()));
    profile += "(allow system-socket (socket-domain AF_UNIX))\n";
    profile += &format!("(allow network-bind network-inbound (local unix-socket {own}))\n");
    profile += &format!("(allow network-outbound (remote unix-socket {own}))\n");
    let granted = ports.granted.iter().map(|port| ("allow", *port));
    for (verdict, port) in granted.chain(ports.denied.iter().map(|port| ("deny", Some(*port)))) {
        let port = port.map_or("*".to_owned(), |port| port.to_string());
        profile +=
            &format!("({verdict} network-bind network-inbound (local tcp \"localhost:{port}\"))\n");
        profile += &format!("({verdict} network-outbound (remote tcp \"localhost:{port}\"))\n");
    }
    profile + &format!("(allow network-outbound (remote tcp \"localhost:{}\"))\n", ports.proxy)
}

fn filter(place: &Place) -> String {
    let below = |top: &Path, rest: String| {
        let top = escaped(top.to_string_lossy().trim_end_matches('/'), false);
        format!("(regex {})", quoted(&format!("^{top}/{rest}(/|$)")))
    };
    let any_of = |names: &[&str], ignores_case| {
        let names: Vec<String> = names.iter().map(|name| escaped(name, ignores_case)).collect();
        format!("({})", names.join("|"))
    };
    match place {
        Place::Tree(path) => format!("(subpath {})", quoted(&path.to_string_lossy())),
        Place::Entry(path) => format!("(literal {})", quoted(&path.to_string_lossy())),
        Place::Beginning(start) => format!("(prefix {})", quoted(&start.to_string_lossy())),
        Place::Matching(top, pattern) => below(top, expression(pattern)),
        Place::Inside(top, names) => below(top, any_of(names, true)),
        Place::Anywhere(top, names) => below(top, format!("(.*/)?{}", any_of(names, true))),
        Place::History(top) => {
            let folders = any_of(GIT_HISTORY_FOLDERS, false);
            let files = any_of(GIT_HISTORY_FILES, false);
            let history = format!("({folders}|{files}[^/]*$|[A-Z_]*_(HEAD|EDITMSG)(\\.lock)?$)");
            let borrowed = filter(&Place::Anywhere(top.clone(), vec!["alternates"]));
            format!("(require-all {} (require-not {borrowed}))", below(top, history))
        }
        Place::Common(lists) => {
            let any = |list: &Vec<Place>| {
                format!("(require-any {})", list.iter().map(filter).collect::<Vec<_>>().join(" "))
            };
            format!("(require-all {})", lists.iter().map(any).collect::<Vec<_>>().join(" "))
        }
    }
}

/// The regular expression for the names below a pattern's base.
fn expression(pattern: &Pattern) -> String {
    let mut expression = String::new();
    for part in pattern.parts() {
        let Part::Name(glob) = part else {
            expression += "(.*/)?";
            continue;
        };
        let mut rest = glob.as_str();
        while let Some(first) = rest.chars().next() {
            // A `]` that comes first in a set is one of its members.
            let members = if rest.starts_with("[!") { 2 } else { 1 };
            let end = rest.char_indices().skip(members + 1).find(|(_, last)| *last == ']');
            let length = match (first, end) {
                ('[', Some((end, _))) => {
                    let set = &rest[members..end];
                    let other =
                        if pattern.ignores_case() { set.to_uppercase() } else { String::new() };
                    expression +=
                        &format!("[{}{set}{other}]", if members == 2 { "^/" } else { "" });
                    end + 1
                }
                _ => {
                    expression += &match first {
                        '*' => "[^/]*".to_owned(),
                        '?' => "[^/]".to_owned(),
                        _ => escaped(&first.to_string(), pattern.ignores_case()),
                    };
                    first.len_utf8()
                }
            };
            rest = &rest[length..];
        }
        expression.push('/');
    }
    expression.trim_end_matches('/').to_owned()
}

/// A regular expression for exactly `text`.
fn escaped(text: &str, ignores_case: bool) -> String {
    let mut expression = String::new();
    for character in text.chars() {
        if ignores_case && character.is_ascii_alphabetic() {
            expression.extend([
                '[',
                character.to_ascii_lowercase(),
                character.to_ascii_uppercase(),
                ']',
            ]);
        } else {
            expression.extend(r"\.^$*+?()[]{}|".contains(character).then_some('\\'));
            expression.push(character);
        }
    }
    expression
}

/// A string of the profile's language. No path can end it early.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}
