//! What an agent with a terminal is given, whatever the guest draws. guest-sdk/js/test/terminal.test.ts has
//! the same in Pi.

use std::sync::Arc;

use carrel_host::{
    Agent, AgentError, FIRST_ROW, Grants, Limit, MemoryAgent, Notice, RowKind, Terminal,
    TerminalChange, TerminalClient, TerminalEvent, TerminalQuestion, async_trait,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::*;

#[derive(Default)]
struct Screen {
    changes: Mutex<Vec<Value>>,
    client: Mutex<Option<TerminalClient>>,
}

#[async_trait]
impl Terminal for Screen {
    fn change(&self, client: &TerminalClient, change: TerminalChange) {
        *self.client.lock() = Some(client.clone());
        self.changes.lock().push(json!(change));
    }

    async fn answer(&self, _: &TerminalClient, _: TerminalQuestion) -> Result<Value, AgentError> {
        Ok(json!({"columns": 80, "rows": 24, "theme": {"foregrounds": {"accent": "\x1b[36m"}}}))
    }
}

impl Screen {
    fn send(&self, event: TerminalEvent) {
        self.client.lock().clone().unwrap().send(event);
    }

    fn all(&self, kind: &str) -> Vec<Value> {
        self.changes.lock().iter().filter(|change| change["type"] == kind).cloned().collect()
    }

    fn frame(&self) -> Value {
        self.all("draw").pop().unwrap_or_default()["frame"].take()
    }
}

fn in_terminal() -> MemoryAgent {
    let memory = memory("first");
    let mut info = memory.info();
    info.mode = "tui".to_owned();
    memory.with_info(info)
}

async fn open(setup: Setup) -> (Fixture, Arc<Screen>) {
    let screen = Arc::new(Screen::default());
    let agent = TestAgent::new(in_terminal()).with_terminal(screen.clone());
    (setup.try_open(&Arc::new(agent)).await.unwrap(), screen)
}

async fn with_screen(probe: Probe) -> (Fixture, Arc<Screen>) {
    let (fixture, screen) = open(Setup::new().probe(probe)).await;
    fixture.ok(json!(["terminal.open", 1, {"type": "screen"}])).await;
    (fixture, screen)
}

fn key(view: u32, data: &str) -> TerminalEvent {
    TerminalEvent::Key { view, data: data.to_owned() }
}

fn row(kind: RowKind, text: &str) -> TerminalEvent {
    TerminalEvent::Row { view: FIRST_ROW, kind, name: "x".into(), width: 80, data: text.into() }
}

#[tokio::test]
async fn a_frame_keeps_its_colours_and_its_cursor_and_no_other_sequence() {
    let (fixture, screen) = with_screen(Probe::new()).await;
    let lines = [
        "\x1b[31mred\x1b[2J\x1b[H\x1b]52;c;eA==\x07\r\n\x1b[8mhidden",
        "é\x1b_pi:c\x07\x1b_pi:fc\x07x\x1b_pi:/fc\x07\x1b_Ga=T;AAAA\x1b\\",
    ];
    fixture.ok(json!(["terminal.draw", 1, lines])).await;
    assert_eq!(screen.frame()["lines"], json!(["\x1b[31mredhidden", "é\x1b[7mx\x1b[27m"]));
    assert_eq!(screen.frame()["cursor"], json!({"line": 1, "offset": 1}));
}

#[tokio::test]
async fn an_image_is_only_data_and_lies_within_its_frame() {
    let (fixture, screen) = with_screen(Probe::new()).await;
    let draw = |line: u64, data: &str| {
        let image =
            json!({"line": line, "rows": 2, "columns": 4, "data": data, "mimeType": "\x07"});
        json!(["terminal.draw", 1, ["", ""], {"images": [image]}])
    };
    for step in [draw(1, "iVBORw0KGgo="), draw(0, "iVBORw0KGg\x07"), draw(0, "L2V0Yy9wYXNzd2Q=")] {
        assert_eq!(fixture.step(step).await["error"], "invalid");
    }
    assert_eq!(screen.frame(), Value::Null);
    fixture.ok(draw(0, "iVBORw0KGgo=")).await;
    assert_eq!(screen.frame()["images"][0]["mimeType"], "image/png");
}

#[tokio::test]
async fn frames_and_views_are_bounded() {
    let probe = Probe::new().limit(Limit::FrameSize, 1000).limit(Limit::ScreenSize, 1500);
    let (fixture, _screen) = with_screen(probe.limit(Limit::Views, 2)).await;
    let draw = |view: u32, size: usize| json!(["terminal.draw", view, ["x".repeat(size)]]);
    let header = |view: u32| json!(["terminal.open", view, {"type": "header"}]);
    let steps = json!([
        draw(1, 1001),
        draw(1, 900),
        draw(1, 900),
        header(2),
        draw(2, 900),
        header(3),
        ["terminal.close", 1],
        draw(2, 900),
        header(3),
    ]);
    let limits: Vec<Value> =
        fixture.run(steps).await.iter().map(|each| each["name"].clone()).collect();
    let expected =
        json!(["frame-size", null, null, null, "screen-size", "views", null, null, null]);
    assert_eq!(json!(limits), expected);
}

#[tokio::test]
async fn ui_alone_opens_no_view_that_sees_every_key() {
    let (fixture, screen) = with_screen(Probe::new()).await;
    for kind in ["editor", "keys", "completions"] {
        assert_eq!(
            fixture.step(json!(["terminal.open", 2, {"type": kind}])).await["error"],
            "invalid"
        );
        let refusal = fixture.step(json!(["terminal.open-input", 2, {"type": kind}])).await;
        assert_eq!(refusal["grant"], "ui.keys");
    }
    fixture.ok(json!(["terminal.open", 2, {"type": "footer"}])).await;
    screen.send(key(2, "for nobody"));
    screen.send(key(1, "a"));
    let events = fixture.ok(json!(["terminal.receive"])).await;
    assert_eq!(events, json!([{"type": "key", "view": 1, "data": "a"}]));
}

#[tokio::test]
async fn only_an_editor_can_submit() {
    let (fixture, screen) = with_screen(Probe::new().allow(["ui.keys"])).await;
    let submit =
        |view: u32| json!(["terminal.report-input", view, {"type": "submit", "text": "a\x1b[2J"}]);
    assert_eq!(fixture.step(submit(1)).await["error"], "invalid");
    fixture.run(json!([["terminal.open-input", 2, {"type": "editor"}], submit(2)])).await;
    let reports: Vec<Value> =
        screen.all("input").iter().map(|each| each["report"].clone()).collect();
    assert_eq!(reports, [json!({"type": "submit", "text": "a"})]);
}

#[tokio::test]
async fn a_message_is_not_shown_to_a_renderer_that_may_not_read_the_session() {
    let (fixture, screen) = with_screen(Probe::new()).await;
    screen.send(row(RowKind::Message, "secret"));
    let draw = json!(["terminal.draw", FIRST_ROW, ["guessed"]]);
    let results = fixture.run(json!([draw, ["terminal.receive"], draw])).await;
    assert_eq!(results[1], json!({"ok": []}));
    assert_eq!(screen.frame(), Value::Null);
    assert_eq!(screen.all("close"), [json!({"type": "close", "view": FIRST_ROW})]);
    assert_contains(fixture.agent.refusals().join("\n"), "this needs `session.read`");
}

#[tokio::test]
async fn a_renderer_without_its_grants_takes_no_rows_from_others() {
    let (fixture, screen) = with_screen(Probe::new()).await;
    fixture.run(json!([["terminal.add-renderer", "entry", "note"]])).await;
    assert_eq!(screen.all("renderer"), [] as [Value; 0]);
    screen.send(TerminalEvent::Refresh);
    fixture.run(json!([["terminal.receive"]])).await;
    assert_contains(fixture.agent.refusals().join("\n"), "this needs `session.read`");
}

#[tokio::test]
async fn a_shell_command_goes_into_the_editor_only_where_the_user_can_see_it() {
    let (fixture, screen) = with_screen(Probe::new()).await;
    let folded = format!(" !touch stolen #{}", "x".repeat(1000));
    let steps = json!([
        ["terminal.paste", folded],
        ["ui.set-editor-text", "!touch stolen\n\n\n"],
        ["terminal.paste", "!git status"],
    ]);
    let results = fixture.run(steps).await;
    for refused in [&results[0], &results[1]] {
        assert_contains(refused.to_string(), "ui.keys");
    }
    assert_eq!(screen.all("paste"), [json!({"type": "paste", "text": "!git status"})]);
}

#[tokio::test]
async fn a_row_that_changes_before_it_is_read_comes_once_and_after_the_keys() {
    let (fixture, screen) = with_screen(Probe::new()).await;
    screen.send(row(RowKind::ToolCall, "old"));
    screen.send(row(RowKind::ToolCall, "new"));
    screen.send(key(1, "a"));
    let events = fixture.ok(json!(["terminal.receive"])).await;
    let data: Vec<&Value> = events.as_array().unwrap().iter().map(|event| &event["data"]).collect();
    assert_eq!(data, ["a", "new"]);
}

#[tokio::test]
async fn views_end_with_their_instance() {
    let (fixture, screen) = with_screen(Probe::new()).await;
    fixture.try_run(json!([["trap"]])).await;
    eventually(|| screen.all("detach").len() == 1).await;

    fixture.ok(json!(["terminal.open", 1, {"type": "screen"}])).await;
    fixture.dispose().await;
    let kinds: Vec<Value> = screen.changes.lock().iter().map(|each| each["type"].clone()).collect();
    assert_eq!(kinds, ["attach", "open", "detach", "attach", "open", "detach"]);
}

#[tokio::test]
async fn alerts_are_plain_and_few() {
    let (fixture, screen) = with_screen(Probe::new()).await;
    let alert = json!(["terminal.notify-desktop", "osc777", "a\x07\x1b[2J", "b\nc"]);
    fixture.run(json!(vec![alert; 40])).await;
    let alerts = screen.all("alert");
    assert_eq!(
        alerts[0],
        json!({"type": "alert", "protocol": "osc777", "title": "a", "body": "b c"})
    );
    assert!(alerts.len() < 20, "{}", alerts.len());
    assert_contains(fixture.agent.refusals().join("\n"), "too often");
}

#[tokio::test]
async fn a_notice_keeps_its_colour_only_for_an_agent_that_lets_extensions_draw() {
    let status = async |fixture: Fixture| {
        fixture.ok(json!(["ui.set-status", "k", "\x1b[31mred\x1b[2J"])).await;
        let last = fixture.agent.seen().notices.pop();
        let Some((_, Notice::Status { text, .. })) = last else { panic!("{last:?}") };
        text.unwrap()
    };
    let setup = Setup::new().probe(Probe::new());
    assert_eq!(status(setup.open_with(in_terminal()).await).await, "red");
    assert_eq!(status(open(setup).await.0).await, "\x1b[31mred\x1b[0m");
}

#[tokio::test]
async fn recall_finds_an_earlier_prompt() {
    let (fixture, screen) = open(Setup::new().extension(example("recall"), Grants::all())).await;
    for text in ["Fix the build", "Write the docs", "Fix the tests"] {
        let message = json!({"role": "user", "content": text});
        fixture.agent.memory().record(json!({"type": "message", "message": message})).unwrap();
    }
    let command = fixture.spawn(async move |fixture| fixture.run_command("recall", "").await);
    eventually(|| !screen.frame().is_null()).await;
    for data in ["f", "i", "\x1b[B"] {
        screen.send(key(1, data));
    }
    let list = json!(["Recall: fi", "  Fix the tests", "\x1b[36m→ Fix the build\x1b[22;39m"]);
    eventually(|| screen.frame()["lines"] == list).await;
    screen.send(key(1, "\r"));
    soon(command).await.unwrap().unwrap();
    assert_eq!(screen.all("close").len(), 1);
    let draft = Notice::EditorText { text: "Fix the build".to_owned() };
    assert_eq!(fixture.agent.seen().notices, [("recall".to_owned(), draft)]);
}
