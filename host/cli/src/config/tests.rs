use carrel_host::Limit;

use super::*;

const DIGEST: &str = "sha256:00000000000000000000000000000000000000000000000000000000000000ab";

const FULL: &str = r#"format = 1
max-instances = 50
memory-budget = "1GiB"

[limits]
handler-time = "5 s"

[extensions."mon café"]
source = "mes outils/été.wasm"
allow = ["ui", "fs.read=."]
deny = ["fs.read=.env"]
required = false
confine = false
limits = { restarts = 0 }
"#;

fn parsed(text: &str) -> Result<Config> {
    parse::config(text, "/home/carrel.toml".into())
}

fn error(text: &str) -> String {
    parsed(text).unwrap_err().to_string().replace("/home/carrel.toml: ", "")
}

/// A configuration file in a folder of its own.
struct Saved(tempfile::TempDir);

impl Saved {
    fn new(text: &str) -> Saved {
        let saved = Saved(tempfile::tempdir().unwrap());
        fs::write(saved.path(), text).unwrap();
        saved
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("carrel.toml")
    }

    fn text(&self) -> String {
        fs::read_to_string(self.path()).unwrap().replace(DIGEST, "DIGEST")
    }

    fn add(&self, name: &str, grants: &[&str]) {
        let source = self.0.path().join("a.wasm");
        let grants = Grants::parse(grants).unwrap();
        let digest = DIGEST.parse().ok();
        let entry =
            ExtensionConfig { name: name.into(), source, digest, grants, ..Default::default() };
        add(&self.path(), &[entry]).unwrap();
    }
}

#[test]
fn every_key_is_read() {
    let config = parsed(FULL).unwrap();
    assert_eq!(config.limits, Limits::new().with(Limit::HandlerTime, 5000));
    assert_eq!((config.max_instances, config.memory_budget), (Some(50), Some(1 << 30)));
    let expected = ExtensionConfig {
        is_stored: true,
        name: "mon café".into(),
        source: "/home/mes outils/été.wasm".into(),
        grants: Grants::parse(["ui", "fs.read=."]).unwrap().deny("fs.read=.env".parse().unwrap()),
        required: Some(false),
        digest: None,
        limits: Limits::new().with(Limit::Restarts, 0),
        unconfined: true,
        ..ExtensionConfig::default()
    };
    assert_eq!(config.extensions, [expected]);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let entry = |line: &str| error(&format!("[extensions.gate]\nsource = 'a.wasm'\n{line}"));
    let messages = [
        entry("alow = []"),
        entry("allow = [\n  'ui',\n  'tool.gate',\n]"),
        entry("allow = 'ui'"),
        entry("required = 'yes'"),
        entry("digest = 'abc'"),
        entry("limits.memroy = '1MiB'"),
        entry("limits.memory = 64"),
        entry("source = 'b.wasm'"),
        error("\n[extension.gate]"),
        error("allow = ['ui']"),
        error("[extensions.gate]\nallow = []"),
        error("[[extensions]]\nsource = 'a.wasm'"),
        error("[extensions.'../up']\nsource = 'a.wasm'"),
        error("future = true\nformat = 2"),
        error("\"\\u001b[2Jlimit\" = 1"),
    ];
    let expected = [
        "line 3: there is no key `alow` here; did you mean `allow`?",
        "line 5: there is no capability named `tool.gate`; did you mean `tools.gate`?",
        "line 3: `allow` must be a list such as [\"ui\", \"fs.read=.\"]",
        "line 3: `required` must be true or false, without quotes",
        "line 3: `digest` must be \"sha256:\" and 64 hexadecimal digits",
        "line 3: there is no limit named `memroy`; did you mean `memory`?",
        "line 3: `64` is not a value for `memory`; write it like `512MiB`",
        "line 3: duplicate key",
        "line 2: there is no key `extension` here; did you mean `extensions`?",
        "line 1: `allow` belongs under `[extensions.NAME]`",
        "line 1: `gate` has no source; add `source = \"PATH\"`",
        "line 1: `extensions` must be a table, under a line such as `[extensions.NAME]`",
        "line 1: a name is up to 100 letters, digits, spaces, `-`, `_` and `.`, and does not start with `.`",
        "line 2: this Carrel reads only `format = 1`; a newer one may be needed",
        "line 1: there is no key `limit` here; did you mean `limits`?",
    ];
    assert_eq!(messages, expected);
}

#[test]
fn what_follows_a_mistake_in_the_syntax_is_not_read() {
    assert!(error("\nlimits = = 1\nlimits.queue = 2").starts_with("line 2: this is not TOML: "));
}

#[test]
fn a_file_from_windows_reads_the_same_and_stays_as_it_was_saved() {
    let windows = format!("\u{feff}\n\n{FULL}").replace('\n', "\r\n");
    let saved = Saved::new(&windows);
    assert_eq!(Config::read(saved.path()).unwrap(), parse::config(FULL, saved.path()).unwrap());
    saved.add("new", &[]);
    let added = "\r\n[extensions.new]\r\nsource = \"a.wasm\"\r\ndigest = \"DIGEST\"\r\n";
    assert_eq!(saved.text(), windows + added);
}

#[test]
fn adding_again_keeps_comments_and_layout() {
    let saved = Saved::new(
        "# Mine.\n[extensions.a] # the gate\nsource = './a.wasm' # local\nallow = [\n  \"ui\" # to ask\n]\n",
    );
    saved.add("a", &["ui", "net", "env=HOME"]);
    assert_eq!(
        saved.text(),
        "# Mine.\n[extensions.a] # the gate\nsource = './a.wasm' # local\n\
         allow = [\n  \"ui\", # to ask\n  \"net\",\n  \"env=HOME\",\n]\ndigest = \"DIGEST\"\n"
    );
}

#[test]
fn extensions_written_inline_or_with_dots_can_be_added_to() {
    for text in ["extensions = { a = { source = 'a.wasm' } }", "extensions.a.source = 'a.wasm'"] {
        let saved = Saved::new(text);
        saved.add("a", &["ui"]);
        saved.add("b", &["net"]);
        let extensions = Config::read(saved.path()).unwrap().extensions;
        let grants: Vec<_> = extensions.iter().map(|e| e.grants.allowed()[0].to_string()).collect();
        assert_eq!(grants, ["ui", "net"]);
    }
}

#[test]
fn removing_keeps_the_comments_about_other_things() {
    let saved = Saved::new(
        "# The file.\n\n# About a.\n[extensions.a]\nsource = 'a'\n\n# About b.\n[extensions.b]\nsource = 'b'\n",
    );
    remove(&saved.path(), "a").unwrap();
    assert_eq!(saved.text(), "# The file.\n\n# About b.\n[extensions.b]\nsource = 'b'\n");
    remove(&saved.path(), "b").unwrap();
    assert_eq!(saved.text(), "# The file.\n");
}

#[test]
fn writers_at_once_lose_nothing() {
    let saved = Saved::new("");
    std::thread::scope(|scope| {
        for number in 0..8 {
            let saved = &saved;
            scope.spawn(move || saved.add(&format!("e{number}"), &["ui"]));
        }
    });
    assert_eq!(Config::read(saved.path()).unwrap().extensions.len(), 8);
    assert_eq!(fs::read_dir(saved.0.path()).unwrap().count(), 1);
}

#[test]
fn a_linked_file_stays_linked_and_a_broken_one_untouched() {
    let saved = Saved::new("[extensions.a]\nsource = 'a'\n");
    let link = saved.0.path().join("link.toml");
    std::os::unix::fs::symlink(saved.path(), &link).unwrap();
    remove(&link, "a").unwrap();
    assert!(link.is_symlink());
    assert_eq!(saved.text(), "");

    let broken = "[extensions.a]\nsorce = 'a'\n";
    let saved = Saved::new(broken);
    assert!(remove(&saved.path(), "a").is_err());
    assert_eq!(saved.text(), broken);
}

#[test]
fn a_default_name_is_the_most_telling_part_of_the_path() {
    let paths = ["/a/gate.wasm", "/a/todo/src/index.ts", "/a/.é t+é.v2.ts", "/index.ts"];
    assert_eq!(
        paths.map(|path| name_for(Path::new(path))),
        ["gate", "todo", "é t-é.v2", "extension"]
    );
}
