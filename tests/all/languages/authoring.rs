//! `carrel new` and `carrel test`, and the help.

use super::{Desk, finish};
use crate::support::{assert_contains, cache, root};

async fn from_nothing_to_a_tested_extension(language: &str) {
    let desk = Desk::new();
    desk.succeeds(&format!("new gate --lang {language}")).await;
    assert_contains(desk.succeeds("test gate").await, "1 passed, 0 failed");
    desk.succeeds("build gate").await;
    let mut run = desk.command("run gate/gate.wasm --allow-all");
    assert_contains(finish(&mut run, "/hello\n").await.expect(true), "[gate] Hello, world!");
    assert_contains(desk.succeeds("inspect gate/gate.wasm").await, "to block rm -rf");

    let built =
        String::from_utf8_lossy(&std::fs::read(desk.path("gate/gate.wasm")).unwrap()).into_owned();
    // The other toolchains have parts in Rust, with the paths of whoever built those.
    let cargo_home = (language == "rust").then(|| std::env::home_dir().unwrap().join(".cargo"));
    for place in [desk.path("gate"), cache(), root().to_owned()].into_iter().chain(cargo_home) {
        assert!(!built.contains(place.to_str().unwrap()), "it holds {}", place.display());
    }
}

#[tokio::test]
async fn a_new_rust_project_works() {
    from_nothing_to_a_tested_extension("rust").await;
}

#[tokio::test]
async fn a_new_typescript_project_works() {
    from_nothing_to_a_tested_extension("ts").await;
}

#[tokio::test]
async fn a_new_python_project_works() {
    from_nothing_to_a_tested_extension("python").await;
}

#[tokio::test]
async fn a_new_go_project_works() {
    from_nothing_to_a_tested_extension("go").await;
}

#[tokio::test]
async fn a_new_c_project_works() {
    from_nothing_to_a_tested_extension("c").await;
}

#[tokio::test]
async fn new_leaves_a_folder_that_has_files_alone() {
    let desk = Desk::new();
    desk.write("gate/extension.c", "mine");
    assert_contains(desk.fails("new gate --lang c").await, "gate is not empty");
    assert_eq!(desk.read("gate/extension.c"), "mine");
}

#[tokio::test]
async fn a_difference_is_shown_and_can_be_accepted() {
    let desk = Desk::new();
    desk.succeeds("new . --lang c").await;
    let saved = "\u{feff}# Mine\r\n> /hello\r\nnotify: Hi\r\n\r\n> /hello Ada\r\nnotify: [..]!\r\n";
    desk.write("tests/hello.scenario", saved);

    let printed = desk.fails("test").await;
    assert_contains(&printed, "     > /hello\n    -notify: Hi\n    +notify: Hello, world!\n");
    assert_contains(&printed, "1 passed, 1 failed");
    assert_eq!(desk.read("tests/hello.scenario"), saved);

    assert_contains(desk.succeeds("test --accept").await, "1 passed, 0 failed, 1 accepted");
    assert_eq!(desk.read("tests/hello.scenario"), saved.replace("Hi", "Hello, world!"));
    desk.succeeds("test").await;
}

const REACHING: &str = r#"
#include <carrel.h>
static void show(const char *text) { carrel_notify("%s", text ? text : "none"); carrel_catch(); }
static void variable(const char *name) { show(carrel_variable(name)); }
static void file(const char *path) { show(carrel_read_file(path, NULL)); }
static void keep(const char *_) { carrel_write_file("/.carrel/storage/kept", "kept", 4); }
static void ask(const char *_) { carrel_confirm("Sure?", ""); }
static void stall(const char *_) { carrel_sleep(600000); }
void carrel_activate(void) {
    carrel_command("variable", "", variable);
    carrel_command("file", "", file);
    carrel_command("keep", "", keep);
    carrel_command("ask", "", ask);
    carrel_command("stall", "", stall);
}"#;

#[tokio::test]
async fn a_scenario_reaches_only_what_is_its_own_unless_the_user_allows_more() {
    let desk = Desk::new();
    desk.write("reaching.c", REACHING);
    desk.write("secret", "hush");
    let secret = desk.path("secret");
    let kept = "/.carrel/storage/kept";
    let reach = format!("> /variable CARREL_DATA_DIR\n> /file {}\n", secret.display());
    desk.write("reach.scenario", &reach);
    for name in ["tests/1.scenario", "tests/2.scenario"] {
        desk.write(
            name,
            &format!("> /file {kept}\nnotify: none\n> /keep\n> /file {kept}\nnotify: kept"),
        );
    }
    desk.succeeds("test reaching.c").await;

    let test = "test reaching.c reach.scenario --accept";
    desk.succeeds(test).await;
    assert_eq!(desk.read("reach.scenario").matches("notify: none").count(), 2);
    let allow = format!("--allow env=CARREL_DATA_DIR --allow fs.read={}", secret.display());
    desk.succeeds(&format!("{test} {allow}")).await;
    assert_contains(desk.read("reach.scenario"), ".data\n");
    assert_contains(desk.read("reach.scenario"), "notify: hush");
}

#[tokio::test]
async fn a_mistake_in_a_scenario_is_never_accepted() {
    let desk = Desk::new();
    desk.write("reaching.c", REACHING);
    assert_contains(desk.fails("test reaching.c").await, "there is no .scenario file at tests");
    let cases = [
        ("> /asq\nnotify: mine", "line 1: there is no command `/asq`; did you mean `/ask`?"),
        ("> /ask\n< maybe", "`maybe` does not answer \"Sure?\"; give `yes` or `no`"),
        ("@flag loud=true", "no extension has a flag named `loud`"),
        ("@deny ui", "the session cannot open"),
        ("/ask", "line 1: no output starts with `/ask`"),
    ];
    for (number, (scenario, _)) in cases.iter().enumerate() {
        desk.write(&format!("tests/{number}.scenario"), scenario);
    }
    let printed = desk.fails("test reaching.c --accept").await;
    for (number, (scenario, complaint)) in cases.iter().enumerate() {
        assert_contains(&printed, complaint);
        assert_eq!(desk.read(&format!("tests/{number}.scenario")), *scenario);
    }
    desk.write("slow.scenario", "> /stall");
    let printed = desk.fails("test reaching.c slow.scenario --timeout 1").await;
    assert_contains(printed, "still running after 1s");
}

#[tokio::test]
async fn every_command_has_examples_and_completions() {
    let desk = Desk::new();
    let help = desk.succeeds("--help").await;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let listed = listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let names: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(names.contains(&"test"), "{help}");
    let scripts = [desk.succeeds("completions bash").await, desk.succeeds("completions zsh").await];
    for name in names.into_iter().filter(|name| !["help", "paths"].contains(name)) {
        assert_contains(desk.succeeds(&format!("{name} --help")).await, "Examples:");
        for script in &scripts {
            assert_contains(script, &format!("{name})"));
        }
    }
}
