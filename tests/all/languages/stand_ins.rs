//! Scenarios that stand in for servers, programs and the model.

use super::Desk;
use crate::support::assert_contains;

const SOURCE: &str = r#"
export default (pi) => {
  const command = (name, run) =>
    pi.registerCommand(name, { handler: async (text, ctx) => ctx.ui.notify(await run(text, ctx)) });
  command("get", async (url) => {
    const response = await fetch(url);
    return `${response.status} ${(await response.json()).state}`;
  });
  command("run", async (line) => {
    const [program, ...words] = line.split(" ");
    const { code, stdout, stderr } = await pi.exec(program, words);
    return `${code} ${stdout}${stderr}`.trim();
  });
  command("ask", async (_, ctx) => {
    const reply = await ctx.modelRegistry.complete(ctx.model, { messages: [] });
    return reply.errorMessage ?? reply.content[0].text;
  });
  command("throw", () => {
    class RuleError extends Error {}
    throw new RuleError("no rules", { cause: new TypeError("not a list", { cause: 7 }) });
  });
};"#;

const SCENARIO: &str = r#"
@http GET https://ci.example/runs?id=1
| {"state": "green"}
@http GET https://ci.example/runs => 404
| {"state": "unknown"}
@program git status --short
| M it's $HOME
@program git push => 1
@model
| First

> /get https://ci.example/runs?id=1
notify: 200 green
> /get https://ci.example/runs?id=2
notify: 404 unknown
> /get https://ci.example/other
error in command get: fetch failed[..]
> /get https://other.example/
denied: net=other.example[..]
error in command get: [..]

> /run git status --short
notify: 0 M it's $HOME
> /run git push
notify: 1
> /run git log
notify: 127 no @program answers git log
> /run /usr/bin/git --version
denied: exec=/usr/bin/git
[..]

> /ask
notify: First
> /ask
[..]every `@model` reply has been used[..]
"#;

#[tokio::test]
async fn each_answers_in_place_of_the_real_thing_and_grants_nothing_more() {
    let desk = Desk::new();
    desk.write("reaching.ts", SOURCE);
    desk.write("tests/stand-ins.scenario", SCENARIO);
    desk.succeeds("test reaching.ts").await;
}

#[tokio::test]
async fn one_that_the_manifest_does_not_ask_for_is_a_mistake() {
    let desk = Desk::new();
    desk.succeeds("new . --lang c").await;
    desk.write("tests/basics.scenario", "@program git\n> /hello");
    assert_contains(desk.fails("test").await, "add `exec=git` there");
}

#[tokio::test]
async fn a_typescript_error_keeps_its_class_and_its_causes() {
    let desk = Desk::new();
    desk.write("reaching.ts", SOURCE);
    let printed = super::finish(&mut desk.command("run reaching.ts --allow ui"), "/throw\n").await;
    for line in ["RuleError: no rules\n", "Caused by: TypeError: not a list\n", "Caused by: 7\n"] {
        assert_contains(&printed.printed, line);
    }
}
