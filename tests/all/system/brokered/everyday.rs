//! Real programs do an everyday job, and print the same whether or not they are confined.
//!
//! They are the ones on the `PATH`, so behind whatever version managers this machine has.

use std::{env, fs};

use super::*;

/// Where the version managers are, since the sessions have a home folder of their own.
fn managers() -> Vec<(&'static str, String)> {
    let home = env::home_dir().unwrap();
    let usual = [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv"), ("NVM_DIR", ".nvm")];
    let place =
        |(name, folder)| (name, env::var(name).unwrap_or(home.join(folder).display().to_string()));
    let others = ["PATH", "RUSTUP_TOOLCHAIN"]
        .into_iter()
        .filter_map(|name| Some((name, env::var(name).ok()?)));
    usual.map(place).into_iter().chain(others).collect()
}

async fn same_as_unconfined(program: &str, files: &[(&str, &str)], script: &str, expected: &str) {
    let variables = managers();
    let variables: Vec<_> = variables.iter().map(|(name, value)| (*name, value.as_str())).collect();
    let server = Server::start(|_| Reply::text(200, "arrived")).await;
    let script = format!("set -e; {}", script.replace("URL", &server.url("/")));
    let probe = Probe::new().allow(["exec=sh", "fs.read=.", "fs.write=.", &server.grant()]);
    let probe = probe.allow(["fs.write=node_modules/.bin"]).deny(["fs.read=.env*"]);
    let mut machine = Machine::new().variables(&variables);
    let mut outputs = Vec::new();
    for confine in [false, true] {
        for folder in [machine.setup.cwd(), machine.home()] {
            fs::remove_dir_all(&folder).unwrap();
            fs::create_dir(folder).unwrap();
        }
        for (path, content) in files {
            machine = machine.file(path, content);
        }
        prepare(&machine, "git init -q");
        let options = probe.options().confine_programs(confine);
        let fixture = machine.setup.clone().probe_with(&probe, options).open().await;
        let is_installed = succeeds(&fixture, &format!("command -v {program}")).await;
        assert!(
            is_installed,
            "this test needs `{program}` on the PATH; `cargo xtask test` gets most"
        );
        outputs.push(fixture.ok(json!(["programs.run", shell(&script)])).await);
        assert_eq!((denials(&fixture), fixture.agent.refusals()), (vec![], vec![]), "{outputs:#?}");
    }
    assert_eq!(outputs[0]["status"]["code"], 0, "{outputs:#?}");
    assert_contains(outputs[0]["out"].as_str().unwrap(), expected);
    assert_eq!(outputs[1], outputs[0]);
}

#[tokio::test]
async fn git_commits_stashes_and_merges() {
    let files = [
        (
            "../home/.gitconfig",
            "[user]\nname = Ada\nemail = a@example.invalid\n[alias]\nst = status -s",
        ),
        ("../home/.config/git/ignore", "*.log"),
        ("src/a", "one\n"),
        ("debug.log", ""),
    ];
    let script = "export GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z
        git st; git add -A; git commit -m first; git switch -c side; echo two >>src/a; git diff
        git stash; git stash pop; git commit -am second; git switch -; git merge side; git log --stat";
    same_as_unconfined("git", &files, script, "Author: Ada").await;
}

#[tokio::test]
async fn ripgrep_searches_what_is_not_ignored() {
    let files = [
        ("../home/.config/git/ignore", "secret*"),
        ("../.ignore", "vendor"),
        ("src/a", "a needle"),
        ("secrets", "a needle"),
        ("vendor/a", "a needle"),
    ];
    same_as_unconfined(
        "rg",
        &files,
        "rg --sort path -n needle .; rg -c needle .",
        "./src/a:1:a needle",
    )
    .await;
}

#[tokio::test]
async fn curl_downloads_a_page() {
    let script =
        "curl -sS -o page -w '%{http_code} ' URL; cat page; curl -sS --noproxy '' -d a=b URL";
    same_as_unconfined("curl", &[], script, "200 arrivedarrived").await;
}

#[tokio::test]
async fn node_fetches_writes_and_starts_a_program() {
    let script = r#"import fs from "node:fs"; import os from "node:os"; import cp from "node:child_process";
        const folder = fs.mkdtempSync(os.tmpdir() + "/a");
        fs.writeFileSync(folder + "/page", await (await fetch(process.argv[2])).text());
        fs.cpSync(folder, "out", { recursive: true });
        console.log(cp.execSync("cat out/page").toString(), os.homedir(), os.cpus().length);"#;
    same_as_unconfined("node", &[("main.mjs", script)], "node main.mjs URL", "arrived /").await;
}

#[tokio::test]
async fn npm_installs_a_package_and_runs_its_command() {
    let files = [
        (
            "../home/.npmrc",
            "fund=false\naudit=false\nupdate-notifier=false\n//a.invalid/:_authToken=hush",
        ),
        ("package.json", r#"{"name": "app", "scripts": {"greet": "tool"}}"#),
        ("tool/package.json", r#"{"name": "tool", "version": "1.0.0", "bin": "main.js"}"#),
        ("tool/main.js", "#!/usr/bin/env node\nconsole.log('greeted')"),
    ];
    let script =
        "npm pack -s --offline ./tool; npm install -s --offline ./tool-1.0.0.tgz; npm run greet
        npm config get fund; cat package.json";
    same_as_unconfined("npm", &files, script, "greeted\nfalse").await;
}

#[tokio::test]
async fn python_makes_an_environment_and_uses_its_library() {
    let script = "import helper, multiprocessing, shutil, sqlite3, sys, urllib.request
if __name__ == '__main__':
    sqlite3.connect('data').execute('create table a(b)').connection.commit()
    shutil.copy2('data', 'copy')
    with multiprocessing.get_context('fork').Pool(2) as pool:
        print(pool.map(helper.double, [1, 2]), urllib.request.urlopen(sys.argv[1]).read(), sys.version)";
    let files = [("main.py", script), ("helper.py", "def double(n): return 2 * n")];
    let script = "python3 -m venv --without-pip venv; venv/bin/python main.py URL";
    same_as_unconfined("python3", &files, script, "[2, 4] b'arrived'").await;
}

#[tokio::test]
async fn cargo_builds_and_runs_a_crate_with_a_build_script() {
    let files = [
        ("../home/.cargo/config.toml", "[env]\nWHO = \"Ada\"\n[registry]\ntoken = \"hush\""),
        ("Cargo.toml", "[package]\nname = \"app\"\nedition = \"2021\""),
        ("build.rs", r#"fn main() { println!("cargo:rustc-env=BUILT=built") }"#),
        ("src/main.rs", r#"fn main() { println!("{} by {}", env!("BUILT"), env!("WHO")) }"#),
    ];
    same_as_unconfined("cargo", &files, "cargo run -q --offline", "built by Ada").await;
}
