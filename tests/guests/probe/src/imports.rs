//! Every import, by `INTERFACE.FUNCTION`.
//!
//! Arguments are those in the WIT, without `ctx`, `origin` and `call`. Record fields are in snake
//! case, and most have a default. Enum and variant cases are as Rust has them: `"Info"`,
//! `{"At": 3}`. JSON crosses as values and bytes as text, in both directions.

use std::rc::Rc;

use serde::Serialize;
use serde_json::{Value, json};

use crate::arguments::Arguments;
use crate::carrel::extension::types::{Context, Error, Origin};
use crate::carrel::extension::*;
use crate::{parse, script};

#[rustfmt::skip]
pub(crate) async fn call(ctx: &Context, origin: Origin, name: &str, given: &Arguments) -> Value {
let text = |index| given.text(index);
let optional = |index| given.optional(index);
let json = |index| given.json(index);
let bytes = |index| given.text(index).as_bytes();
    let options = |index| if given.value(index).is_null() { "{}".to_owned() } else { json(index) };
let owned = |index| text(index).to_owned();
let maybe = |index| optional(index).map(str::to_owned);
    let invocation = || given.record(0, json!({"program": "", "arguments": [], "cwd": null, "variables": [], "timeout_ms": null}));
    let model_request = || -> models::ModelRequest { given.record(0, json!({"operation": "complete", "provider": "", "id": "", "input": {"messages": []}, "options": {}})) };
    let call = origin.call;
    match name {
        "registry.subscribe" => plain(registry::subscribe(ctx, text(0), given.get(1), given.get(2))),
        "registry.subscribe-lazily" => plain(registry::subscribe_lazily(ctx, text(0), given.get(1), given.get(2))),
        "registry.unsubscribe" => plain(registry::unsubscribe(ctx, given.get(0))),
        "registry.register-tool" => plain(registry::register_tool(ctx, &given.record(0, json!({"name": "", "label": "", "description": "A probe", "parameters": {"type": "object"}, "options": {}})))),
        "registry.register-command" => plain(registry::register_command(ctx, &given.record(0, json!({"name": "", "description": "A probe", "options": {}})))),
        "registry.register-shortcut" => plain(registry::register_shortcut(ctx, text(0), text(1))),
        "registry.register-flag" => plain(registry::register_flag(ctx, &given.record(0, json!({"name": "", "description": "", "kind": "Text", "default_value": null})))),
        "registry.get-flag" => plain(registry::get_flag(ctx, text(0))),

        "calls.is-aborted" => plain(calls::is_aborted(ctx, call)),
        "calls.park" => plain(calls::park(ctx, origin).await),
        "calls.cancel" => plain(calls::cancel(ctx, given.get(0))),
        "calls.report-progress" => plain(calls::report_progress(ctx, call, &json(0))),

        "session.get-info" => plain(session::get_info(ctx)),
        "session.is-idle" => plain(session::is_idle(ctx)),
        "session.wait-for-idle" => plain(session::wait_for_idle(ctx, origin).await),
        "session.has-pending-messages" => plain(session::has_pending_messages(ctx)),
        "session.get-context-usage" => parsed(session::get_context_usage(ctx)),
        "session.get-session-name" => plain(session::get_session_name(ctx)),
        "session.set-session-name" => plain(session::set_session_name(ctx, text(0))),

        "values.read" => parsed(values::read(ctx, text(0))),
        "values.read-text" => plain(values::read_text(ctx, text(0))),
        "values.count" => plain(values::count(ctx, text(0))),
        "values.outline" => parsed(values::outline(ctx, text(0))),
        "values.column" => parsed(values::column(ctx, text(0), text(1))),
        "values.release" => plain(values::release(ctx, text(0))),

        "history.list-entries" => plain(history::list_entries(ctx, given.get(0))),
        "history.find-entry" => plain(history::find_entry(ctx, text(0))),
        "history.get-entries" => parsed(history::get_entries(ctx, given.get(0))),
        "history.get-entry" => parsed(history::get_entry(ctx, text(0))),
        "history.get-leaf-id" => plain(history::get_leaf_id(ctx)),
        "history.get-header" => parsed(history::get_header(ctx)),
        "history.get-system-prompt" => plain(history::get_system_prompt(ctx)),
        "history.render-system-prompt" => plain(history::render_system_prompt(ctx, &json(0))),
        "history.get-system-prompt-options" => parsed(history::get_system_prompt_options(ctx)),
        "history.append-entry" => plain(history::append_entry(ctx, text(0), Some(&json(1)))),
        "history.append-usage" => plain(history::append_usage(ctx, &json(0))),
        "history.set-label" => plain(history::set_label(ctx, text(0), optional(1))),

        "control.reload" => outcome(control::reload(ctx, origin).await),
        "control.new-session" => outcome(control::new_session(ctx, origin, maybe(0)).await),
        "control.fork" => outcome(control::fork(ctx, origin, maybe(0), given.get(1)).await),
        "control.switch-session" => outcome(control::switch_session(ctx, origin, owned(0)).await),
        "control.compact" => parsed(control::compact(ctx, origin, maybe(0)).await),
        "control.navigate-tree" => plain(control::navigate_tree(ctx, origin, owned(0), options(1)).await),
        "control.abort" => plain(control::abort(ctx)),
        "control.shutdown" => plain(control::shutdown(ctx)),

        "messages.send-message" => plain(messages::send_message(ctx, call, &json(0), &options(1))),
        "messages.send-user-message" => plain(messages::send_user_message(ctx, call, &json(0), &options(1))),

        "tools.get-active-tools" => plain(tools::get_active_tools(ctx)),
        "tools.get-all-tools" => parsed(tools::get_all_tools(ctx)),
        "tools.get-commands" => parsed(tools::get_commands(ctx)),
        "tools.set-active-tools" => plain(tools::set_active_tools(ctx, &given.get::<Vec<String>>(0))),
        "tools.execute-tool" => parsed(tools::execute_tool(ctx, origin, owned(0), options(1)).await),

        "models.get-model" => parsed(models::get_model(ctx)),
        "models.list-models" => parsed(models::list_models(ctx, given.get(0))),
        "models.get-thinking-level" => plain(models::get_thinking_level(ctx)),
        "models.set-model" => plain(models::set_model(ctx, origin, owned(0), owned(1)).await),
        "models.set-thinking-level" => plain(models::set_thinking_level(ctx, text(0))),
        "models.call-model" => parsed(models::call_model(ctx, origin, model_request()).await),
        "feeds.read-feed" => parsed(feeds::read_feed(ctx, origin, given.get(0)).await),
        "feeds.close-feed" => plain(feeds::close_feed(ctx, given.get(0))),
        "model-streams.open-model-stream" => plain(model_streams::open_model_stream(ctx, &model_request())),
        "subagents.get-inheritance" => parsed(subagents::get_inheritance(ctx, text(0))),
        "subagents.start-subagent" => plain(subagents::start_subagent(ctx, &json(0))),
        "subagents.open-subagent-request" => plain(subagents::open_subagent_request(ctx, &model_request())),
        "subagents.open-subagent-tool" => plain(subagents::open_subagent_tool(ctx, &json(0))),
        "subagents.get-assignment" => parsed(subagents::get_assignment(ctx)),
        "providers.set-provider" => plain(providers::set_provider(ctx, text(0), Some(&json(1)))),
        "providers.set-virtual-model" => plain(providers::set_virtual_model(ctx, text(0), Some(&json(1)))),
        "providers.reply-to-agent" => parsed(providers::reply_to_agent(ctx, origin, owned(0), json(1)).await),
        "namespaces.set-pending-namespace" => plain(namespaces::set_pending_namespace(ctx, text(0), Some(&json(1)))),
        "settings.get-settings" => parsed(settings::get_settings(ctx)),
        "settings.get-mcp-servers" => parsed(settings::get_mcp_servers(ctx)),

        "ui.confirm" => plain(ui::confirm(ctx, origin, owned(0), owned(1), given.get(2)).await),
        "ui.select" => plain(ui::select(ctx, origin, owned(0), given.get(1), given.get(2)).await),
        "ui.input" => plain(ui::input(ctx, origin, owned(0), maybe(1), given.get(2)).await),
        "ui.editor" => plain(ui::editor(ctx, origin, owned(0), maybe(1)).await),
        "ui.form" => parsed(ui::form(ctx, origin, owned(0), json(1)).await),
        "ui.notify" => plain(ui::notify(ctx, text(0), given.get::<Option<_>>(1).unwrap_or(ui::Severity::Info))),
        "ui.set-status" => plain(ui::set_status(ctx, text(0), optional(1))),
        "ui.set-widget" => plain(ui::set_widget(ctx, text(0), given.get::<Option<Vec<String>>>(1).as_deref(), optional(2))),
        "ui.set-title" => plain(ui::set_title(ctx, text(0))),
        "ui.set-editor-text" => plain(ui::set_editor_text(ctx, text(0))),
        "ui.set-hint" => plain(ui::set_hint(ctx, text(0), &json(1))),

        "terminal.describe" => parsed(terminal::describe(ctx)),
        "terminal.receive" => parsed(terminal::receive(ctx, origin, given.get(0)).await),
        "terminal.open" => plain(terminal::open(ctx, given.get(0), &json(1))),
        "terminal.draw" => plain(terminal::draw(ctx, given.get(0), &given.get::<Vec<String>>(1), &options(2))),
        "terminal.arrange" => parsed(terminal::arrange(ctx, given.get(0), &json(1))),
        "terminal.close" => plain(terminal::close(ctx, given.get(0))),
        "terminal.wait-until-closed" => plain(terminal::wait_until_closed(ctx, origin, given.get(0)).await),
        "terminal.add-renderer" => plain(terminal::add_renderer(ctx, text(0), text(1))),
        "terminal.open-input" => plain(terminal::open_input(ctx, given.get(0), &json(1))),
        "terminal.report-input" => plain(terminal::report_input(ctx, given.get(0), &json(1))),
        "terminal.suggest" => parsed(terminal::suggest(ctx, origin, given.get(0), options(1)).await),
        "terminal.complete" => parsed(terminal::complete(ctx, given.get(0), &options(1))),
        "terminal.get-editor-text" => plain(terminal::get_editor_text(ctx)),
        "terminal.paste" => plain(terminal::paste(ctx, text(0))),
        "terminal.list-themes" => plain(terminal::list_themes(ctx)),
        "terminal.get-theme" => parsed(terminal::get_theme(ctx, text(0))),
        "terminal.set-theme" => plain(terminal::set_theme(ctx, text(0), given.get(1))),
        "terminal.notify-desktop" => plain(terminal::notify_desktop(ctx, text(0), text(1), text(2))),

        "bus.emit" => plain(bus::emit(ctx, text(0), &json(1))),
        "bus.listen" => plain(bus::listen(ctx, text(0), given.get(1))),

        "timers.sleep" => plain(timers::sleep(ctx, origin, given.get(0)).await),

        "log.write" => plain(log::write(ctx, given.get(0), text(1))),
        "log.report-error" => plain(log::report_error(ctx, text(0), optional(1))),
        "log.report-unsupported" => plain(log::report_unsupported(ctx, text(0))),
        "log.report-ignored" => plain(log::report_ignored(ctx, text(0))),
        "log.report-position" => plain(log::report_position(ctx, text(0))),
        "log.report-panic" => plain(log::report_panic(ctx, text(0))),

        "environment.get-platform" => plain(environment::get_platform(ctx)),
        "environment.get-time-zone" => plain(environment::get_time_zone(ctx, optional(0), given.get::<Option<_>>(1).unwrap_or(0))),
        "environment.get-variable" => plain(environment::get_variable(ctx, text(0))),
        "environment.get-inherited-names" => plain(environment::get_inherited_names(ctx)),
        "environment.get-variables" => plain(environment::get_variables(ctx)),
        "assets.get-folder" => plain(assets::get_folder(ctx)),
        "shell.set-variables" => plain(shell::set_variables(ctx, &given.get::<Vec<_>>(0))),

        "machine.get-identity" => plain(machine::get_identity(ctx)),
        "machine.is-running" => plain(machine::is_running(ctx, given.get(0))),
        "machine.get-load" => plain(machine::get_load(ctx)),

        "files.set-times" => plain(files::set_times(ctx, text(0), files::Times { accessed_ms: given.get(1), modified_ms: given.get(2) }, given.value(3) != false)),
        "files.set-times-open" => plain(files::set_times_open(ctx, given.get(0), files::Times { accessed_ms: given.get(1), modified_ms: given.get(2) })),
        "files.read" => plain(files::read(ctx, text(0), given.get::<Option<_>>(1).unwrap_or(0), given.get(2)).map(lossy)),
        "files.stat" => plain(files::stat(ctx, text(0), given.value(1) != false)),
        "files.read-directory" => plain(files::read_directory(ctx, text(0))),
        "files.real-path" => plain(files::real_path(ctx, text(0))),
        "files.read-link" => plain(files::read_link(ctx, text(0))),
        "files.write" => plain(files::write(ctx, text(0), bytes(1), given.get::<Option<_>>(2).unwrap_or(files::WriteMode::Replace))),
        "files.truncate" => plain(files::truncate(ctx, text(0), given.get(1))),
        "files.set-mode" => plain(files::set_mode(ctx, text(0), given.get(1))),
        "files.create-directory" => plain(files::create_directory(ctx, text(0), given.value(1) == true)),
        "files.remove-file" => plain(files::remove_file(ctx, text(0))),
        "files.remove-directory" => plain(files::remove_directory(ctx, text(0), given.value(1) == true)),
        "files.rename" => plain(files::rename(ctx, text(0), text(1))),
        "files.get-status" => plain(files::get_status(ctx, text(0), given.value(1) != false)),
        "files.get-piece-size" => plain(files::get_piece_size(ctx)),
        "files.open" => plain(files::open(ctx, text(0), given.record(1, json!({"read": true, "write": false, "append": false, "create": false, "exclusive": false, "truncate": false, "follow_links": true, "permissions": 0o666})))),
        "files.read-open" => plain(files::read_open(ctx, given.get(0), given.get(1), given.get::<Option<_>>(2).unwrap_or(u64::MAX)).map(lossy)),
        "files.write-open" => plain(files::write_open(ctx, given.get(0), given.get(1), bytes(2))),
        "files.stat-open" => plain(files::stat_open(ctx, given.get(0))),
        "files.truncate-open" => plain(files::truncate_open(ctx, given.get(0), given.get(1))),
        "files.set-mode-open" => plain(files::set_mode_open(ctx, given.get(0), given.get(1))),
        "files.sync" => plain(files::sync(ctx, given.get(0), given.value(1) == true)),
        "files.close" => plain(files::close(ctx, given.get(0))),
        "files.begin-write" => plain(files::begin_write(ctx, text(0), given.get::<Option<_>>(1).unwrap_or(files::WriteMode::Replace), given.get::<Option<_>>(2).unwrap_or(0o666))),
        "files.finish-write" => plain(files::finish_write(ctx, given.get(0), given.value(1) == true)),

        "programs.run" => plain(programs::run(ctx, origin, invocation(), bytes(1).to_vec()).await.map(output)),
        "programs.run-blocking" => plain(programs::run_blocking(ctx, &invocation(), bytes(1)).map(output)),
        "programs.spawn" => plain(programs::spawn(ctx, &invocation())),
        "programs.next-event" => plain(programs::next_event(ctx, origin, given.get(0)).await.map(child_event)),
        "programs.write-input" => plain(programs::write_input(ctx, origin, given.get(0), bytes(1).to_vec()).await),
        "programs.close-input" => plain(programs::close_input(ctx, given.get(0))),
        "programs.kill" => plain(programs::kill(ctx, given.get(0), text(1))),
        "programs.release" => plain(programs::release(ctx, given.get(0))),

        "http.send" => plain(http::send(ctx, origin, request(given, 0)).await),
        "http.read-body" => plain(http::read_body(ctx, origin, given.get(0)).await.map(|chunk| chunk.map(lossy))),
        "http.close-body" => plain(http::close_body(ctx, given.get(0))),
        "web.fetch" => plain(web::fetch(ctx, origin, request(given, 0)).await),
        "web.send-unix" => plain(web::send_unix(ctx, origin, owned(0), request(given, 1)).await),
        "web.get-reason" => plain(web::get_reason(ctx, given.get(0))),
        "web.open-web-socket" => plain(web::open_web_socket(ctx, origin, request(given, 0)).await),

        "sockets.connect" => plain(sockets::connect(ctx, origin, owned(0), given.get(1), given.get(2)).await),
        "sockets.connect-unix" => plain(sockets::connect_unix(ctx, origin, owned(0)).await),
        "sockets.look-up" => plain(sockets::look_up(ctx, origin, owned(0)).await),
        "sockets.read" => plain(sockets::read(ctx, origin, given.get(0)).await.map(|chunk| chunk.map(lossy))),
        "sockets.write" => plain(sockets::write(ctx, origin, given.get(0), bytes(1).to_vec()).await),
        "sockets.finish" => plain(sockets::finish(ctx, origin, given.get(0)).await),
        "sockets.close" => plain(sockets::close(ctx, given.get(0))),

        "servers.listen" => plain(servers::listen(ctx, text(0), given.get(1), given.get(2))),
        "servers.listen-unix" => plain(servers::listen_unix(ctx, text(0), given.get(1))),
        "servers.accept" => plain(servers::accept(ctx, origin, given.get(0)).await),
        "servers.stop" => plain(servers::stop(ctx, given.get(0))),
        "servers.respond" => plain(servers::respond(ctx, given.get(0), &given.record(1, json!({"status": 200, "reason": null, "headers": []})))),
        "servers.switch-protocols" => plain(servers::switch_protocols(ctx, origin, given.get(0), given.get(1)).await),
        "servers.wait-for-hang-up" => plain(servers::wait_for_hang_up(ctx, origin, given.get(0)).await),

        "wasi.enter-folder" => plain(wasi::enter_folder(ctx)),
        "wasi.take-refusal" => plain(wasi::take_refusal(ctx).map(|error| error.map(refusal))),
        "blocking-http.send" => plain(blocking_http::send(ctx, &request(given, 0))),
        "blocking-http.read-body" => plain(blocking_http::read_body(ctx, given.get(0)).map(|chunk| chunk.map(lossy))),
        "blocking-programs.next-event" => plain(blocking_programs::next_event(ctx, given.get(0), given.get(1)).map(|event| event.map(child_event))),
        "blocking-programs.write-input" => plain(blocking_programs::write_input(ctx, given.get(0), bytes(1))),

        _ => panic!("the probe has no import `{name}`"),
    }
}

pub(crate) fn request(given: &Arguments, index: usize) -> http::Request {
    let defaults = json!({"method": "GET", "url": "", "headers": [], "follow_redirects": true, "timeout_ms": null});
    let mut request: Value = given.record(index, defaults);
    request["body"] = json!([]);
    let body = given.value(index)["body"].as_str().unwrap_or_default().into();
    http::Request { body, ..serde_json::from_value(request).expect("a request") }
}

pub(crate) fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}

fn output(output: programs::Output) -> Value {
    json!({"status": output.status, "out": lossy(output.out), "err": lossy(output.err)})
}

fn child_event(event: programs::ChildEvent) -> Value {
    match event {
        programs::ChildEvent::Out(bytes) => json!({"out": lossy(bytes)}),
        programs::ChildEvent::Err(bytes) => json!({"err": lossy(bytes)}),
        programs::ChildEvent::Exited(status) => json!({"exited": status}),
    }
}

fn outcome(result: Result<control::Outcome, Error>) -> Value {
    plain(result.map(|outcome| match outcome {
        control::Outcome::Done(Some(next)) => {
            script::NEXT.set(Some(Rc::new(next)));
            "done, with a context"
        }
        control::Outcome::Done(None) => "done",
        control::Outcome::Vetoed => "vetoed",
        control::Outcome::Queued => "queued",
    }))
}

fn parsed(result: Result<impl Into<Option<String>>, Error>) -> Value {
    plain(result.map(|json| json.into().as_deref().map(parse)))
}

fn plain(result: Result<impl Serialize, Error>) -> Value {
    result.map_or_else(refusal, |value| json!({"ok": value}))
}

pub(crate) fn refusal(error: Error) -> Value {
    let (kind, mut fields) = match error {
        Error::Stale(fields) => ("stale", json!(fields)),
        Error::Denied(fields) => ("denied", json!(fields)),
        Error::Limit(fields) => ("limit", json!(fields)),
        Error::Failed(fields) => ("failed", json!(fields)),
        Error::Invalid(message) => ("invalid", json!({"message": message})),
        Error::Unsupported(message) => ("unsupported", json!({"message": message})),
        Error::Busy(message) => ("busy", json!({"message": message})),
        Error::Cancelled => ("cancelled", json!({})),
    };
    fields["error"] = kind.into();
    fields
}
