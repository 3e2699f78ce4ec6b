// A package is more than its code: its skills and prompts, its own files, its other extensions, and the
// variables that it sets.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { Host } from "../src/index.ts";
import { rpc } from "./support/pi-command.ts";
import { configure, folder } from "./support/setup.ts";

function packageOf(files) {
  const root = folder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return root;
}

const BIRDS = packageOf({
  "package.json": JSON.stringify({
    pi: { extensions: ["index.js", "broken.js", "gate.js"], skills: ["skills"], prompts: ["prompts"] },
  }),
  "skills/heron/SKILL.md": "---\nname: heron\ndescription: Counts herons\n---\nCount them.\n",
  "prompts/count.md": "Count the herons.\n",
  "bin/greet": '#!/bin/sh\ncat "$(dirname "$0")/../greeting.txt"; echo changed >> "$0" || echo kept\n',
  "greeting.txt": "hello\n",
  "index.js": `import { writeFileSync } from "node:fs";
    export default (pi) => {
      process.env.EARLY = "set while loading";
      const command = (name, work) =>
        pi.registerCommand(name, { handler: async (text, { ui }) => ui.notify(String(await work(text))) });
      command("greet", async () => (await pi.exec(import.meta.dirname + "/bin/greet", [])).stdout);
      command("spoil", async () => writeFileSync(import.meta.dirname + "/greeting.txt", "spoilt"));
      command("export", (name) => (process.env[name] = "exported"));
    };`,
  "broken.js": `export default (pi) => {
      pi.registerCommand("half-made", { handler() {} });
      pi.on("turn_start", (_, { ui }) => ui.notify("a ghost"));
      throw new Error("no nest");
    };`,
  "gate.js": `throw new Error("no policy");
    export default (pi) => pi.on("tool_call", () => ({ block: true }));`,
});

async function open(t, allow, agent = {}) {
  const host = new Host({ config: false });
  t.after(() => host.close());
  const [notices, reports] = [[], []];
  const show = ({ notice }) => notices.push(notice.text);
  const report = ({ report }) => reports.push(report.message ?? report.denial?.message ?? "");
  const extensions = [await host.load(BIRDS, { allow: ["ui", ...allow] })];
  const session = await host.open({ extensions, cwd: folder(), agent: { show, report, ...agent } });
  return { session, notices, reports };
}

test("a package's programs run from its own files, which nothing of it can change", async (t) => {
  const { session, notices } = await open(t, ["exec=/.carrel/embedded/bin/greet", "fs.write"]);
  await assert.rejects(session.runCommand("spoil", ""), /own files, which are read-only/);
  await session.runCommand("greet", "");
  assert.deepEqual(notices, ["hello\nkept\n"]);
});

test("an extension that fails leaves nothing behind, and its siblings run", async (t) => {
  const { session, reports } = await open(t, []);
  assert.deepEqual(
    session.registrations.commands.map(({ name }) => name),
    ["greet", "spoil", "export"],
  );
  assert.ok(!session.registrations.events.some(({ event }) => event === "turn_start"));
  assert.match(reports.join("\n"), /broken\.js did not start: no nest/);
});

test("a sibling's gate that did not start blocks, until the user goes on without it", async (t) => {
  const answers = [false, true];
  const { session } = await open(t, ["tools.gate"], { ask: () => answers.shift() });
  session.update({ info: { id: "birds", hasUI: true } });
  const gate = () => session.gate({ toolCallId: "1", toolName: "bash", input: { command: "ls" } });
  assert.match(JSON.stringify(await gate()), /gate\.js did not start: no policy/);
  for (const _ of [1, 2]) assert.doesNotMatch(JSON.stringify(await gate()), /did not start/);
});

test("a package's skills, prompts and variables reach Pi", async (t) => {
  const allow = ["ui", "context.edit", "tools.control"];
  const pi = rpc(t, configure({ birds: { source: BIRDS, allow } }), undefined, {
    env: { THEIRS: "the user's" },
  });
  const names = (await pi.request("get_commands")).commands.map(({ name }) => name);
  assert.ok(names.includes("skill:heron") && names.includes("count"), `${names}`);

  await pi.command("/export LATE");
  await pi.command("/export THEIRS");
  await pi.ui("notify", /env=THEIRS/);
  const { output } = await pi.request("bash", { command: 'echo "$EARLY, $LATE, $THEIRS"' });
  assert.equal(output, "set while loading, exported, the user's\n");
});

test("without their grants, skills and variables stay out of Pi, and the user is told", async (t) => {
  const pi = rpc(t, configure({ birds: { source: BIRDS, allow: ["ui"] } }));
  await pi.ui("notify", /`EARLY`.*tools\.control/);
  await pi.ui("notify", /context\.edit/);
  assert.doesNotMatch(JSON.stringify(await pi.request("get_commands")), /heron/);
  assert.equal((await pi.request("bash", { command: 'echo "[$EARLY]"' })).output, "[]\n");
});
