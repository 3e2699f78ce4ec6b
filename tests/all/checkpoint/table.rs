//! One use of each import, with the capability that it needs.

use serde_json::{Value, json};

pub(super) struct Row {
    pub(super) capability: &'static str,
    /// Whether it has an effect that the witness sees.
    pub(super) acts: bool,
    pub(super) step: Value,
}

impl Row {
    pub(super) fn name(&self) -> &str {
        self.step[0].as_str().unwrap()
    }
}

#[rustfmt::skip]
pub(super) fn rows(url: &str) -> Vec<Row> {
    let touch = json!({"program": "touch", "arguments": ["made"]});
    let mut rows = Vec::new();
    let mut add = |capability, reading: Value, acting: Value| {
        for (acts, steps) in [(false, reading), (true, acting)] {
            let steps = steps.as_array().unwrap().iter().cloned();
            rows.extend(steps.map(|step| Row { capability, acts, step }));
        }
    };
    add("flags", json!([["registry.get-flag", "loud"]]), json!([["registry.register-flag", {"name": "loud"}]]));
    add("session.status", json!([
        ["registry.unsubscribe", 9], ["calls.is-aborted"], ["calls.park"], ["calls.cancel", 1],
        ["session.get-info"], ["session.is-idle"], ["session.wait-for-idle"],
        ["session.has-pending-messages"], ["session.get-context-usage"],
        ["tools.get-active-tools"], ["tools.get-all-tools"], ["tools.get-commands"],
        ["models.get-model"], ["models.list-models", "All"], ["models.get-thinking-level"],
        ["machine.get-identity"], ["machine.get-load"], ["machine.is-running", 1],
        ["environment.get-platform"], ["environment.get-time-zone"], ["environment.get-inherited-names"],
        ["shell.set-variables", []], ["log.report-position", "x"],
        ["values.read", "x"], ["values.read-text", "x"], ["values.count", "x"], ["values.outline", "x"],
        ["values.column", "x", "x"], ["values.release", "x"],
    ]), json!([["calls.report-progress", {"content": []}], ["log.report-unsupported", "x"],
        ["log.report-ignored", "x"]]));
    add("session.status", json!([["wasi.enter-folder"], ["wasi.take-refusal"]]), json!([]));
    add("net", json!([["blocking-http.read-body", 1]]), json!([["blocking-http.send", {"url": url}]]));
    add("exec", json!([["blocking-programs.next-event", 1, 0], ["blocking-programs.write-input", 1, "x"]]), json!([]));
    add("storage", json!([["assets.get-folder"]]), json!([]));
    add("timers", json!([["timers.sleep", 1]]), json!([]));
    add("log", json!([["log.report-panic", "x"]]), json!([["log.write", "Info", "x"], ["log.report-error", "x"]]));
    add("session.read", json!([
        ["session.get-session-name"], ["history.get-entries", "All"], ["history.get-entry", "a"],
        ["history.list-entries", "All"], ["history.find-entry", "a"], ["history.get-leaf-id"],
        ["history.get-header"], ["history.get-system-prompt"],
        ["history.get-system-prompt-options"], ["history.render-system-prompt", {}],
    ]), json!([["registry.subscribe", "agent_end", 9, "Content"], ["registry.subscribe-lazily", "agent_end", 9, 0]]));
    add("session.write", json!([]), json!([
        ["session.set-session-name", "x"], ["history.append-entry", "x", 1],
        ["history.append-usage", {"kind": "x"}], ["history.set-label", "a", "x"],
    ]));
    add("session.control", json!([]), json!([
        ["control.reload"], ["control.new-session"], ["control.fork", null, "At"],
        ["control.switch-session", "stored"], ["control.compact"], ["control.navigate-tree", "a"],
        ["control.abort"], ["control.shutdown"],
    ]));
    add("agent.send", json!([]), json!([
        ["messages.send-message", {"customType": "x", "content": "x"}], ["messages.send-user-message", "x"],
    ]));
    add("tools.register", json!([]), json!([["registry.register-tool", {"name": "x"}]]));
    add("tools.control", json!([]), json!([["tools.set-active-tools", []], ["tools.execute-tool", "bash"]]));
    add("model", json!([]), json!([
        ["models.set-model", "acme", "large"], ["models.set-thinking-level", "high"], ["models.call-model", {}],
    ]));
    add("session.status", json!([["feeds.read-feed", 1], ["feeds.close-feed", 1], ["subagents.get-assignment"]]), json!([]));
    add("session.read", json!([["settings.get-settings"], ["settings.get-mcp-servers"]]), json!([]));
    add("model", json!([["model-streams.open-model-stream", {}]]), json!([]));
    add("agent.spawn", json!([
        ["subagents.get-inheritance", "."], ["subagents.start-subagent", {}],
        ["subagents.open-subagent-request", {}], ["subagents.open-subagent-tool", {}],
    ]), json!([]));
    add("provider.register", json!([["providers.reply-to-agent", "1", {}]]), json!([
        ["providers.set-provider", "x", {}], ["providers.set-virtual-model", "x/y", {}],
    ]));
    add("tools.register", json!([]), json!([["namespaces.set-pending-namespace", "x", {}]]));
    add("ui", json!([]), json!([
        ["registry.register-command", {"name": "x"}], ["registry.register-shortcut", "ctrl+x", "x"],
        ["ui.confirm", "x", "x"], ["ui.select", "x", ["x"]], ["ui.input", "x"], ["ui.editor", "x"],
        ["ui.form", "x", {"properties": {"x": {"type": "string"}}}],
        ["ui.notify", "x"], ["ui.set-status", "x", "x"], ["ui.set-widget", "x", ["x"]],
        ["ui.set-title", "x"], ["ui.set-editor-text", "x"], ["ui.set-hint", "workingMessage", "x"],
    ]));
    // The witness's agent has no terminal. terminal.rs has what these do when there is one.
    add("session.status", json!([
        ["terminal.describe"], ["terminal.receive"], ["terminal.close", 1], ["terminal.add-renderer", "message", "x"],
    ]), json!([]));
    add("session.read", json!([["terminal.get-editor-text"]]), json!([]));
    add("ui", json!([
        ["terminal.open", 1, {"type": "screen"}], ["terminal.draw", 1, ["x"]], ["terminal.arrange", 1, {"type": "look"}],
        ["terminal.wait-until-closed", 1], ["terminal.paste", "x"], ["terminal.list-themes"], ["terminal.get-theme", "x"],
        ["terminal.set-theme", "x", false], ["terminal.notify-desktop", "bell"],
    ]), json!([]));
    add("ui.keys", json!([
        ["terminal.open-input", 1, {"type": "keys"}], ["terminal.report-input", 1, {"type": "verdict"}],
        ["terminal.suggest", 1], ["terminal.complete", 1],
    ]), json!([]));
    add("bus", json!([]), json!([["bus.emit", "news", 1], ["bus.listen", "news", 9]]));
    add("env", json!([["environment.get-variable", "PATH"], ["environment.get-variables"]]), json!([]));
    add("fs.read", json!([
        ["files.read", "file"], ["files.stat", "file"], ["files.read-directory", "folder"],
        ["files.real-path", "file"], ["files.read-link", "file"], ["files.get-status", "file"],
        ["files.open", "file"], ["files.get-piece-size"], ["files.read-open", 1],
        ["files.write-open", 1, null, "x"], ["files.stat-open", 1], ["files.truncate-open", 1, 0],
        ["files.set-times-open", 1, 0, 0],
        ["files.set-mode-open", 1, 0o400], ["files.sync", 1], ["files.close", 1], ["files.finish-write", 1],
    ]), json!([]));
    add("fs.write", json!([["files.begin-write", "file"]]), json!([
        ["files.write", "file", "x"], ["files.truncate", "file", 1], ["files.set-mode", "file", 0o400],
        ["files.set-times", "file", 0, 0], ["files.create-directory", "made"], ["files.remove-file", "file"],
        ["files.remove-directory", "folder"], ["files.rename", "file", "made"],
    ]));
    add("exec", json!([
        ["programs.next-event", 1], ["programs.write-input", 1, "x"], ["programs.close-input", 1],
        ["programs.kill", 1, "SIGTERM"], ["programs.release", 1],
    ]), json!([["programs.run", touch], ["programs.run-blocking", touch], ["programs.spawn", touch]]));
    add("net", json!([["http.read-body", 1], ["http.close-body", 1]]), json!([["http.send", {"url": url}]]));
    add("net", json!([["sockets.look-up", "127.0.0.1"], ["web.get-reason", 1]]), json!([
        ["web.fetch", {"url": url}], ["web.open-web-socket", {"url": url}],
    ]));
    let port: u16 = url.trim_end_matches('/').rsplit(':').next().unwrap().parse().unwrap_or(0);
    add("net.tcp", json!([
        ["sockets.read", 1], ["sockets.write", 1, "x"], ["sockets.finish", 1], ["sockets.close", 1],
    ]), json!([["sockets.connect", "127.0.0.1", port]]));
    add("net.listen", json!([
        ["servers.listen", "localhost", 0, "Http"], ["servers.accept", 1], ["servers.stop", 1],
        ["servers.respond", 1, {}], ["servers.switch-protocols", 1, []], ["servers.wait-for-hang-up", 1],
    ]), json!([]));
    add("net.unix", json!([
        ["sockets.connect-unix", "made"], ["web.send-unix", "made", {"url": url}],
    ]), json!([["servers.listen-unix", "made", "Bytes"]]));
    rows
}
