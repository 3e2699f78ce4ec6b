// `carrel setup pi` for a user with eight packages and two loose files, in interactive Pi under tmux.
// The tests run in order.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { type Model, startModel } from "../../compat/model.ts";
import { PiTerminal } from "../../compat/tmux.ts";
import { carrel } from "../carrel.ts";
import { type Files, Registries, write } from "./registries.ts";
import { saying, User } from "./user.ts";

const FS = 'import * as fs from "node:fs"; import { homedir } from "node:os";';

const TOOL = `
export default function (pi) {
  pi.registerTool({
    name: "count", label: "Count", description: "Counts", parameters: { type: "object", properties: {} },
    execute: async () => ({ content: [{ type: "text", text: "seven herons" }], details: {} }),
  });
}`;

const GATE = `export default function (pi) {
  pi.on("tool_call", ({ input }) => (input.command?.includes("rm ") ? { block: true, reason: "not that" } : undefined));
}`;

const STATE = `${FS} import { getAgentDir } from "@earendil-works/pi-coding-agent";
export default function (pi) {
  const folder = getAgentDir() + "/starts";
  pi.on("session_start", () => {
    fs.mkdirSync(folder, { recursive: true });
    fs.appendFileSync(folder + "/log", ".");
  });
}`;

const PACKAGES: Record<string, Files> = {
  tool: { "extensions/index.ts": TOOL },
  gate: { "extensions/index.ts": GATE },
  state: { "extensions/index.ts": STATE },
  skilled: {
    "extensions/index.ts": saying("skilled", '"one"'),
    "prompts/wade.md": "Wade in the shallows.",
  },
  notes: {
    "extensions/index.ts": saying("notes", 'fs.readFileSync(homedir() + "/notes/birds/" + args, "utf8")', FS),
  },
  fetcher: { "extensions/index.ts": saying("fetcher", "(await fetch(args)).status") },
  runner: {
    "extensions/index.ts": saying(
      "runner",
      '(await pi.exec(args, [process.env.PLACE + "/.tool/colour"])).stdout',
    ),
  },
  pair: { "extensions/on.ts": saying("on", '"on"'), "extensions/off.ts": saying("off", '"off"') },
};

let registries: Registries;
let model: Model;
let user: User;
let pi: PiTerminal;
let original: string | undefined;

before(async () => {
  [registries, model] = await Promise.all([Registries.start(), startModel()]);
  user = new User(registries, model.url);
  user.variables.PLACE = user.home;
  write(user.home, {
    ".pi/agent/extensions/loose.ts": saying("loose", '"file"'),
    ".pi/agent/extensions/folder/index.ts": saying("folder", '"index"'),
    "notes/birds/heron.md": "it wades",
    ".tool/colour": "grey",
  });
  // The build tools come from the real registry, which this user does not have.
  carrel(["inspect", join(user.home, ".pi/agent/extensions/loose.ts")]);
  for (const [name, files] of Object.entries(PACKAGES)) {
    registries.publish(name, "1.0.0", files);
    await user.ok(`pi install npm:${name}`);
  }
  const settings = JSON.parse(user.configurations()[0] ?? "");
  settings.packages.splice(-1, 1, { source: "npm:pair", extensions: ["!extensions/off.ts"] });
  original = JSON.stringify(
    { ...settings, quietStartup: true, lastChangelogVersion: "9.9.9" },
    null,
    "\t",
  ).replaceAll("\n", "\r\n");
  write(user.home, { ".pi/agent/settings.json": original });
});

after(async () => {
  await pi?.quit();
  model.close();
  registries.close();
  user.remove();
});

async function start(): Promise<void> {
  await pi?.quit();
  pi = await PiTerminal.start(user, ["--approve"], { discovers: true, grants: "Always allow", rows: 60 });
}

async function hear(line: string, answer: string): Promise<void> {
  await pi.say(line);
  await pi.expect(answer);
}

async function reload(): Promise<void> {
  const starts = user.read(".pi/agent/starts/log");
  await pi.say("/reload");
  await pi.expect(() => user.read(".pi/agent/starts/log") !== starts);
  await pi.settled();
}

test("a dry run and a no change nothing, and one yes sandboxes all ten", async () => {
  const screen = await user.ok("carrel setup pi --dry-run");
  assert.match(screen, /^Pi runs 10 extensions with all of your rights/);
  assert.match(screen, /^ {2}state +changes the project, part of ~\/\.pi$/m);
  assert.ok(screen.split("\n").length < 20, screen);
  assert.match(
    (await user.carrel("setup pi", "d\nn\n")).out,
    /fs\.write=~\/\.pi\/agent\/starts {2}\[high risk\]/,
  );
  assert.deepEqual(user.configurations(), [original, undefined]);

  assert.match(await user.ok("carrel setup pi", "y\n"), /Sandboxed 10 extensions/);
  const done = user.configurations();
  assert.match(await user.ok("carrel setup pi"), /runs no extension outside the sandbox/);
  assert.deepEqual(user.configurations(), done);
  assert.doesNotMatch(await user.ok("carrel doctor"), /PROBLEM/);
});

test("each does its job once, after at most three questions", async () => {
  await start();
  await hear("/loose", "[loose] loose says file");
  await hear("/folder", "[folder] folder says index");
  await hear("/skilled", "[skilled] skilled says one");
  await hear("/on", "[pair] on says on");
  await hear("/notes heron.md", "[notes] notes says it wades");
  await hear(`/fetcher http://${registries.host}/tool`, "[fetcher] fetcher says 200");
  await hear("/runner cat", "[runner] runner says grey");
  model.replies.push({ tool: "count", input: {} }, { tool: "bash", input: { command: "rm x" } }, "All done.");
  await hear("/wade", "All done.");

  assert.match(JSON.stringify(model.requests.at(-1)), /Wade in the shallows.*seven herons.*not that/);
  assert.equal(user.read(".pi/agent/starts/log"), ".");
  assert.deepEqual(pi.questions, [
    "notes fs.read=~/notes/birds/heron.md",
    `fetcher net=${registries.host}`,
    "runner exec=cat",
    "runner fs.read=~/.tool/colour",
  ]);
  assert.doesNotMatch(await pi.screen({ history: true }), /\[carrel\]|Error|conflict/);
  assert.match(user.configurations()[1] ?? "", /only = \["extensions\/on\.ts"\]/);
});

test("a revocation and a grant reach the running session", async () => {
  await user.ok("carrel revoke notes fs.read=~/notes --never");
  await pi.expect("a grant was revoked");
  await hear("/notes heron.md", "explicitly denied");
  write(user.home, { "notes/birds/egret.md": "it stalks" });
  await user.ok("carrel grant notes fs.read=~/notes");
  await pi.settled();
  await hear("/notes egret.md", "notes says it stalks");
  assert.equal(pi.questions.length, 4);
});

test("after `pi update` the approved build runs, until the update is accepted", async () => {
  registries.publish("skilled", "2.0.0", {
    "extensions/index.ts": saying("skilled", '"two" + pi.getSessionName()'),
  });
  await user.ok("pi update --extensions");
  await start();
  await pi.expect("`skilled` runs as you last approved it");
  await hear("/skilled", "skilled says one");

  assert.match(
    await user.ok("carrel update", "y\n"),
    /^skilled {2}1\.0\.0 → 2\.0\.0\n {2}session\.read .* NEW/,
  );
  await reload();
  await hear("/skilled", "[skilled] skilled says two");
});

test("a project's extension is pointed out and adopted, and nothing is written to the project", async () => {
  write(user.cwd, { ".pi/extensions/local.ts": saying("local", '"here"') });
  await reload();
  await pi.expect("Pi runs `local.ts` unconfined");
  await pi.say("/carrel adopt");
  await pi.expect(/local +no files, programs or hosts; only in this project/);
  const starts = user.read(".pi/agent/starts/log");
  await pi.press("Down", "Enter");
  await pi.expect(() => user.read(".pi/agent/starts/log") !== starts);
  await pi.settled();
  await hear("/local", "[local] local says here");

  assert.equal(user.shell("find . -type f"), "./.pi/extensions/local.ts\n");
  assert.match((await user.carrel("run --cwd /", "/local\n")).err, /no command/);
});

test("one that is in both configurations, as after a kill, runs once and is pointed out", async () => {
  const settings = user.configurations()[0] ?? "";
  const both = JSON.parse(settings);
  both.packages = ["npm:tool", "npm:gate", "npm:state", ...both.packages.slice(3)];
  write(user.home, { ".pi/agent/settings.json": JSON.stringify(both), ".pi/agent/starts/log": "" });
  await start();
  await pi.expect("Pi runs `tool`, `gate`, `state` unconfined");
  assert.equal(user.read(".pi/agent/starts/log"), ".");
  assert.match(await user.ok("carrel setup pi --yes"), /Sandboxed 3 extensions/);
  assert.deepEqual(JSON.parse(user.configurations()[0] ?? ""), JSON.parse(settings));
});

test("an undo restores Pi's settings to the byte", async () => {
  await user.ok("carrel setup pi --undo");
  assert.equal(user.configurations()[0], original);
  assert.match((await user.carrel("doctor")).out, /PROBLEM +Pi .*\sdoes\s+not\s+load\s+the\s+bridge/);
  await start();
  await hear("/loose", "loose says file");
  assert.doesNotMatch(await pi.screen(), /\[loose\]/);
});

test("what cannot run in the sandbox is named, and is turned off only if the user says so", async () => {
  write(user.home, {
    ".pi/agent/extensions/fast.ts": 'import fast from "./fast.node"; export default fast;',
    ".pi/agent/extensions/fast.node": "",
  });
  const kept = await user.ok("carrel setup pi", "y\n");
  assert.match(kept, /cannot run in the sandbox:\n\n {2}fast +.*native addon[\s\S]*all of your rights: fast/);
  assert.match(await user.ok("carrel setup pi", "o\n"), /Turned off: fast/);

  await user.ok("pi remove npm:tool");
  await user.ok("carrel setup pi --undo");
  const { packages, extensions } = JSON.parse(user.configurations()[0] ?? "");
  assert.deepEqual([packages, extensions], [JSON.parse(original ?? "").packages.slice(1), undefined]);
});
