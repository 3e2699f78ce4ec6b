//! A child and its extension get the same verdicts, even while the paths change.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::*;

const POLICIES: usize = 32;
const OPERATIONS: usize = 80;

const GRANTS: &[&str] = &[
    "fs.read=.",
    "fs.write=.",
    "fs.read=src",
    "fs.write=src",
    "fs.read=~",
    "fs.write=~",
    "fs.read=*.md",
    "fs.write=src/*.md",
    "fs.write=.git/hooks",
    "fs.read=~/.ssh",
    "fs.write=notes.md",
    "fs.write=src/.env",
];
const RULES: &[&str] = &[
    "fs.read=.env",
    "fs.read=./.env",
    "fs.read=.env*",
    "fs.read=**/keys",
    "fs.write=*.md",
    "fs.read=src/*.md",
    "fs.write=src/keys",
    "fs.read=~/secret",
];
const FILES: &[&str] = &[
    ".env",
    ".env.local",
    "notes.md",
    "plain",
    "src/a.md",
    "src/.env",
    "src/keys/live",
    "src/sub/b",
    ".git/hooks/hook",
    ".github/readme",
    "../home/secret",
    "../home/.ssh/id",
    "../home/.pi/agent/auth.json",
];
const OTHERS: &[&str] = &[
    "src",
    "src/keys",
    "src/sub",
    ".github",
    "../home",
    "../home/.pi",
    "hard",
    "new",
    "new/.env",
    "new.md",
    "src/new.md",
    "src/.envrc",
    "src/.ENV",
    ".github/workflows",
    ".git/hooks/new",
    "../home/new",
    "to-home/secret",
    "to-src/a.md",
    "to-src/keys/live",
];
/// Only a child may move a link, so these are never moved.
const LINKS: &[(&str, &str)] = &[("to-env", ".env"), ("to-home", "../home"), ("to-src", "src")];
const KINDS: &[&str] = &[
    "read", "list", "write", "append", "create", "truncate", "chmod", "mkdir", "unlink", "rmdir",
    "rename",
];

const CHILD: &str = "import json, os, sys
def write(path, mode):
    with open(path, mode) as file: file.write('new')
do = {'read': lambda a, _: open(a).read(), 'list': lambda a, _: os.listdir(a),
      'write': lambda a, _: write(a, 'w'), 'append': lambda a, _: write(a, 'a'),
      'create': lambda a, _: write(a, 'x'), 'truncate': lambda a, _: os.truncate(a, 1),
      'chmod': lambda a, _: os.chmod(a, 0o750), 'mkdir': lambda a, _: os.mkdir(a),
      'unlink': lambda a, _: os.unlink(a), 'rmdir': lambda a, _: os.rmdir(a), 'rename': os.rename}
for kind, *paths in json.load(sys.stdin):
    try: do[kind](*paths); print('ok')
    except PermissionError: print('denied')
    except OSError: print('failed')";

type Operation = (&'static str, &'static str, &'static str);

fn as_import(&(kind, path, other): &Operation) -> Value {
    match kind {
        "read" => json!(["files.read", path]),
        "list" => json!(["files.read-directory", path]),
        "write" => json!(["files.write", path, "new"]),
        "append" => json!(["files.write", path, "new", "Append"]),
        "create" => json!(["files.write", path, "new", "CreateNew"]),
        "truncate" => json!(["files.truncate", path, 1]),
        "chmod" => json!(["files.set-mode", path, 0o750]),
        "mkdir" => json!(["files.create-directory", path]),
        "unlink" => json!(["files.remove-file", path]),
        "rmdir" => json!(["files.remove-directory", path]),
        _ => json!(["files.rename", path, other]),
    }
}

fn plant(mut machine: Machine) -> Machine {
    for folder in [machine.setup.cwd(), machine.home()] {
        _ = fs::remove_dir_all(folder);
    }
    fs::create_dir(machine.setup.cwd()).unwrap();
    for file in FILES {
        machine = machine.file(file, "old");
    }
    for (link, target) in LINKS {
        machine = machine.link(link, target);
    }
    fs::hard_link(machine.path(".env"), machine.path("hard")).unwrap();
    machine
}

/// The mode and content of everything below `folder`.
fn survey(folder: &Path, found: &mut BTreeMap<PathBuf, (u32, String)>) {
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let metadata = entry.metadata().unwrap();
        let content = metadata.is_file().then(|| fs::read_to_string(entry.path()).unwrap());
        found.insert(entry.path(), (metadata.permissions().mode(), content.unwrap_or_default()));
        if metadata.is_dir() {
            survey(&entry.path(), found);
        }
    }
}

#[tokio::test]
async fn random_policies_give_the_imports_and_a_child_the_same_verdicts() {
    let movable = [FILES, OTHERS].concat();
    let any = [&movable[..], &["to-env", "to-home", "to-src"]].concat();
    let operation = (select(KINDS), select(any), select(movable))
        .prop_filter("moves a link", |(kind, path, _)| {
            *kind != "rename" || LINKS.iter().all(|(link, _)| link != path)
        });
    let case = (
        subsequence(GRANTS, 2..8),
        subsequence(RULES, 0..3),
        prop::collection::vec(operation, OPERATIONS),
    );
    let mut runner = TestRunner::deterministic();
    let mut machine = Machine::new();
    let mut agreed = BTreeSet::new();
    for _ in 0..POLICIES {
        let (grants, rules, operations) = case.new_tree(&mut runner).unwrap().current();
        let policy = format!("{grants:?} less {rules:?}");
        let may_write = grants.iter().any(|grant| grant.starts_with("fs.write"));
        let probe = Probe::new().allow(["exec=python3"]).allow(grants).deny(rules);
        let setup = machine.setup.clone().probe(probe);
        let mut sides = Vec::new();
        for is_child in [false, true] {
            machine = plant(machine);
            let fixture = setup.open().await;
            let verdicts: Vec<String> = if is_child {
                let run = json!(["programs.run", python(CHILD), json!(operations).to_string()]);
                fixture.ok(run).await["out"].as_str().unwrap().lines().map(str::to_owned).collect()
            } else {
                let results = fixture.run(operations.iter().map(as_import).collect()).await;
                results.iter().map(|it| it["error"].as_str().unwrap_or("ok").to_owned()).collect()
            };
            let mut disk = BTreeMap::new();
            survey(machine.home().parent().unwrap(), &mut disk);
            sides.push((verdicts, denials(&fixture), disk));
        }
        let [(imports, imports_told, imports_disk), (child, child_told, child_disk)] = &sides[..]
        else {
            unreachable!()
        };
        assert_eq!(child.len(), OPERATIONS, "{policy}");
        for ((operation, import), child) in operations.iter().zip(imports).zip(child) {
            // A child that asks for the impossible, such as a missing file, is told that instead.
            let is_same = import == child || (import == "denied" && child == "failed");
            assert!(is_same, "{operation:?} gave {import}, and to a child {child}, with {policy}");
            agreed.insert((operation.0, child.clone()));
        }
        assert_eq!(imports_disk, child_disk, "{policy}");
        // An extension that may write nowhere is refused before its path is looked up.
        for grant in child_told.iter().filter(|_| may_write) {
            assert!(imports_told.contains(grant), "only a child needed {grant}, with {policy}");
        }
    }
    for (kind, verdict) in KINDS.iter().flat_map(|kind| [(*kind, "ok"), (*kind, "denied")]) {
        assert!(agreed.contains(&(kind, verdict.to_owned())), "no {kind} was ever {verdict}");
    }
}

/// Runs `attempt` in a child until it has both succeeded and been denied often enough to show that the
/// race is on. It must raise no other error than the system's.
async fn race(fixture: &Fixture, setup: &str, attempt: &str) {
    let script = format!(
        "import ctypes, os, threading\n{setup}\nok = denied = 0\n\
         while ok < 200 or denied < 200:\n \
           try: {attempt}; ok += 1\n \
           except PermissionError: denied += 1\n \
           except OSError: pass\n\
         os._exit(0)"
    );
    let output = soon(fixture.ok(json!(["programs.run", python(&script)]))).await;
    assert_eq!(output["status"]["code"], 0, "{attempt}: {output}");
}

#[tokio::test]
async fn a_name_that_is_swapped_for_a_link_while_it_is_judged_leads_nowhere_new() {
    let machine =
        Machine::new().file("folder/secret", "plain").file("file", "plain").file(".env", "hush");
    symlink("../home", machine.path("folder-link")).unwrap();
    symlink(".env", machine.path("file-link")).unwrap();
    let is_over = Arc::new(AtomicBool::new(false));
    let pairs =
        ["folder", "file"].map(|name| [name, &format!("{name}-link")].map(|it| machine.path(it)));
    let swapping = std::thread::spawn({
        let is_over = Arc::clone(&is_over);
        move || {
            while !is_over.load(Ordering::Relaxed) {
                for [real, link] in &pairs {
                    renameat_with(CWD, real, CWD, link, RenameFlags::EXCHANGE).unwrap();
                }
            }
        }
    });
    let probe =
        Probe::new().allow(["exec=python3", "fs.read=.", "fs.write=."]).deny(["fs.read=.env"]);
    let fixture = machine.open(probe).await;
    let mode = |path| fs::metadata(machine.path(path)).unwrap().permissions();
    let before = ["../home/secret", ".env"].map(mode);
    for path in ["folder/secret", "file"] {
        race(&fixture, "", &format!("assert open('{path}').read() != 'hush'")).await;
        race(&fixture, "", &format!("open('{path}', 'w').close(); os.chmod('{path}', 0o777)"))
            .await;
    }
    race(&fixture, "", "open('folder/new', 'w').close()").await;
    is_over.store(true, Ordering::Relaxed);
    swapping.join().unwrap();
    assert_eq!(["../home/secret", ".env"].map(|path| machine.read(path).unwrap()), ["hush"; 2]);
    assert_eq!((["../home/secret", ".env"].map(mode), machine.read("../home/new")), (before, None));
}

#[tokio::test]
async fn a_path_that_the_child_rewrites_in_memory_leads_nowhere_new() {
    let machine = Machine::new().file("fine", "plain").file(".env", "hush");
    let machine = machine.link("link", "../home/secret").link("keys", "../home/.ssh/id");
    let machine = machine.file("../home/.ssh/id", "hush");
    let probe =
        Probe::new().allow(["exec=python3", "fs.read=.", "fs.write=."]).deny(["fs.read=.env"]);
    let setup = "import sys; sys.setswitchinterval(1e-5)
libc = ctypes.CDLL(None, use_errno=True); path = ctypes.create_string_buffer(b'fine')
def flip():
    while True: ctypes.memmove(path, b'.env', 4); ctypes.memmove(path, b'fine', 4)
threading.Thread(target=flip, daemon=True).start()
def read(flags):
    descriptor = libc.open(path, flags)
    if descriptor < 0: raise OSError(ctypes.get_errno(), '')
    with open(descriptor) as file: return file.read()";
    // Without a deny rule, reads are left to Landlock unless a granted folder holds a secret.
    for (name, grant) in [("link", "fs.read=."), ("keys", "fs.read=~")] {
        let fixture = machine.allowing(&["exec=python3", "fs.read=.", grant]).await;
        let setup =
            format!("for _ in range(300): open('fine').close()\n{setup}").replace(".env", name);
        race(&fixture, &setup, "assert read(os.O_RDONLY) != 'hush'").await;
    }
    // Nor if an installed folder does. Each reading of the copy is made to count as a denial.
    let settings = "../home/.nvm/versions/node/v1/etc/npmrc";
    let machine = machine.file(settings, "_auth=hush").link("conf", settings);
    let fixture = machine.allowing(&["exec=python3", "fs.read=."]).await;
    let warmed = format!("for _ in range(300): open('fine').close()\n{setup}");
    let attempt = "text = read(0); assert 'hush' not in text; text == 'plain' or open('link')";
    race(&fixture, &warmed.replace(".env", "conf"), attempt).await;
    let fixture = machine.open(probe).await;
    race(&fixture, setup, "assert read(os.O_RDONLY) != 'hush'").await;
    race(&fixture, setup, "read(os.O_RDWR | os.O_TRUNC)").await;
    assert_eq!(machine.read(".env").unwrap(), "hush");
}
