//! Every SDK offers every import of the WIT.

use std::fs;

use super::{Desk, compiled, finish};
use crate::support::{imports, root};

/// A line of source for each import, whose names it is given in snake case.
fn lines(line: impl Fn(String, String) -> String) -> String {
    let snake = |name: String| name.replace('-', "_");
    imports()
        .into_iter()
        .map(|(interface, name)| line(snake(interface), snake(name)) + "\n")
        .collect()
}

fn capitalised(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

#[tokio::test]
async fn rust_has_them_all() {
    let desk = Desk::new();
    desk.succeeds("new imports --lang rust").await;
    let uses = lines(|interface, name| {
        format!("pub use carrel_guest::raw::{interface}::{name} as {interface}_{name};")
    });
    desk.write("imports/src/lib.rs", &uses);
    desk.succeeds("build imports").await;
}

#[tokio::test]
async fn c_has_them_all() {
    let desk = Desk::new();
    let names = lines(|interface, name| format!("carrel_extension_{interface}_{name},"));
    let all = format!(
        "void *volatile all[] = {{{names}}};\nvoid carrel_activate(void) {{ (void)all[0]; }}"
    );
    desk.write("all.c", &format!("#include <carrel_bindings.h>\n{all}"));
    desk.succeeds("build all.c").await;
}

#[tokio::test]
async fn go_has_them_all() {
    let desk = Desk::new();
    let packages = lines(|interface, _| format!("import \"carrel/wit/{interface}\""));
    let mut packages: Vec<_> = packages.lines().collect();
    packages.dedup();
    let names = lines(|interface, name| format!("{interface}.{},", capitalised(&name)));
    let main =
        format!("var all = []any{{\n{names}}}\nfunc init() {{ println(all) }}\nfunc main() {{}}");
    desk.write(
        "all.go",
        &format!("package main\nimport _ \"carrel\"\n{}\n{main}", packages.join("\n")),
    );
    desk.succeeds("build all.go").await;
}

#[tokio::test]
async fn python_has_them_all() {
    let desk = Desk::new();
    let calls =
        lines(|interface, name| format!("/eval ctx.raw.call('{interface}.{name}', *range(9))"));
    let mut run = desk.command("run --allow ui --allow tools.register");
    let printed = finish(run.arg(compiled("tests/guests/python-tour").await), &calls).await.printed;
    // Its arguments are wrong, where a missing one would be a `KeyError`.
    let wrong = printed
        .lines()
        .filter(|line| line.contains("failed in command eval") && !line.contains("KeyError"));
    assert_eq!(wrong.count(), imports().len(), "{printed}");
}

/// An extension in TypeScript has Pi's and Node's functions, which the SDK makes of the imports.
#[test]
fn typescript_uses_them_all() {
    // It has the whole of Node for these, and learns the last two from `park` and `outline`.
    let has_its_own = |interface: &str, name: &str| {
        interface == "wasi"
            || interface.starts_with("blocking-")
            || ["is-aborted", "count"].contains(&name)
    };
    let folder = root().join("guest-sdk/js/src");
    let mut pending = vec![folder];
    let mut sources = Vec::new();
    while let Some(path) = pending.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) if path.ends_with("wit.d.ts") => {}
            Err(_) => sources.push(fs::read_to_string(path).unwrap()),
        }
    }
    let mut missing = imports();
    missing.retain(|(interface, name)| {
        let camel = name[..1].to_owned() + &capitalised(&name.replace('-', "_"))[1..];
        let member = format!("{}.{camel}", interface.split('-').next_back().unwrap());
        let module = format!("carrel:extension/{interface}@");
        let uses = |source: &String| {
            source.contains(&member) || source.contains(&module) && source.contains(&camel)
        };
        !has_its_own(interface, name) && !sources.iter().any(uses)
    });
    assert_eq!(missing, []);
}
