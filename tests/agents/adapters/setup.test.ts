// `carrel setup` for the agents other than Pi, and what `add` and `doctor` then say.

import assert from "node:assert/strict";
import { lstatSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { CARREL, EXTENSIONS } from "../extensions.ts";
import { CONFIG, Home } from "../home.ts";

const SETTINGS = `{
  // Mine.
  "theme": "dark",
  "hooks": {
    "Stop": [
      { "hooks": [{ "type": "command", "command": "say done" }] }
    ]
  },
  "mcpServers": {
    "other": { "command": "other" }
  }
}
`;

function succeeds(home, line) {
  const { status, said } = home.carrel(line.split(" "));
  assert.equal(status, 0, said);
  return said;
}

function fails(home, line, cause) {
  const { status, said } = home.carrel(line.split(" "));
  assert.equal(status, 1, said);
  assert.match(said, cause);
}

for (const [agent, files] of [
  ["claude", [".claude/settings.json", ".claude.json"]],
  ["gemini", [".gemini/settings.json"]],
]) {
  test(`${agent}: the user's settings are kept however they were saved, and undo restores them`, () => {
    for (const saved of [SETTINGS, `\ufeff${SETTINGS.replaceAll("\n", "\r\n")}`, undefined]) {
      const home = new Home([], saved ? Object.fromEntries(files.map((file) => [file, saved])) : {});
      const now = () => files.map((file) => home.read(file));
      const before = now();
      succeeds(home, `setup ${agent} --dry-run`);
      fails(home, `setup ${agent}`, /nothing was changed/);
      assert.deepEqual(now(), before);

      succeeds(home, `setup ${agent} --yes`);
      for (const text of now())
        assert.match(text, saved ? /\/\/ Mine\.[\s\S]*say done[\s\S]*"other"/ : /carrel/);
      assert.match(succeeds(home, `setup ${agent}`), /is set up already/);
      succeeds(home, `setup ${agent} --undo --yes`);
      assert.deepEqual(now(), before);
    }
  });
}

test("claude: every guard has the switch that fails closed, and the server is told of moved files", () => {
  const home = new Home([], { "elsewhere.toml": "", "dotfiles/settings.json": "{}" });
  mkdirSync(join(home.path, "moved"));
  symlinkSync("../dotfiles/settings.json", join(home.path, "moved/settings.json"));
  home.env.CLAUDE_CONFIG_DIR = join(home.path, "moved");
  succeeds(home, "setup claude --yes --config ../elsewhere.toml");
  assert(lstatSync(join(home.path, "moved/settings.json")).isSymbolicLink());
  const { hooks } = JSON.parse(home.read("dotfiles/settings.json"));
  const open = Object.keys(hooks).filter((event) => hooks[event][0].hooks[0].onFailure !== "block");
  assert.deepEqual(open, ["SessionStart", "Stop", "SessionEnd"]);
  const { command, args, env } = JSON.parse(home.read("moved/.claude.json")).mcpServers.carrel;
  assert.deepEqual([command, ...args.slice(0, 4)], [CARREL, "mcp", "--agent", "claude", "--config"]);
  assert.deepEqual(env, { CARREL_CACHE_DIR: home.env.CARREL_CACHE_DIR });
});

test("what the user adds beside Carrel's parts outlasts another setup, and their hooks outlast undo", () => {
  const home = new Home([]);
  const settings = () => JSON.parse(home.read(".gemini/settings.json"));
  succeeds(home, "setup gemini --yes");
  const edited = settings();
  const own = { type: "command", command: "true" };
  edited.hooks.BeforeTool[0].hooks.push(own);
  edited.mcpServers.carrel.excludeTools = ["deploy"];
  edited.mcpServers.carrel.env.MINE = "1";
  const save = () => home.write({ ".gemini/settings.json": JSON.stringify(edited) });
  save();
  succeeds(home, "setup gemini --yes");
  assert.deepEqual(settings().mcpServers, edited.mcpServers);
  assert.deepEqual(
    settings().hooks.BeforeTool.map(({ hooks }) => hooks.map(({ name }) => name)),
    [[undefined], ["carrel"]],
  );
  save();
  succeeds(home, "setup gemini --undo --yes");
  assert.deepEqual(settings(), { hooks: { BeforeTool: [{ hooks: [own] }] } });
});

test("settings that cannot be used are named, and nothing is changed", () => {
  for (const [agent, file, text, cause] of [
    ["claude", ".claude/settings.json", '{"hooks": ', /settings\.json is not JSON/],
    ["claude", ".claude/settings.json", '{"hooks": []}', /`hooks` in .* is not an object/],
    ["claude", ".claude/settings.json", '{"disableAllHooks": true}', /turns hooks off/],
    [
      "gemini",
      ".gemini/settings.json",
      '{"mcpServers": {"carrel": {"args": ["mcp"]}}}',
      /another MCP server/,
    ],
    ["codex", ".codex/config.toml", "[features]\nhooks = false\n", /turns hooks off/],
    ["opencode", ".config/opencode/plugins/carrel.js", "// Mine.", /is another plugin/],
  ]) {
    const home = new Home([], { [file]: text });
    fails(home, `setup ${agent} --yes`, cause);
    assert.deepEqual([home.read(file), home.read(".claude.json")], [text, undefined]);
  }
  const home = new Home([]);
  home.env.PATH = home.project;
  fails(home, "setup codex --yes", /`codex` does not start; put it on the PATH/);
  assert.equal(home.read(".codex/hooks.json"), undefined);
});

test("opencode: the loader and its plugin are installed, and doctor sees a damaged one", async () => {
  const home = new Home([]);
  succeeds(home, "setup opencode --yes");
  const plugin = ".local/share/carrel/opencode-plugin/src/opencode/plugin.ts";
  assert(home.read(".config/opencode/plugins/carrel.js").includes(join(home.path, plugin)));
  assert.equal(typeof (await import(pathToFileURL(join(home.path, plugin)).href)).server, "function");
  assert.match(home.carrel(["doctor"]).said, /ok OpenCode: it runs your extensions/);
  home.write({ [plugin]: "" });
  assert.match(home.carrel(["doctor"]).said, /PROBLEM OpenCode: .*`carrel setup opencode`/);
  succeeds(home, "setup opencode --undo --yes");
  assert.equal(home.read(".config/opencode/plugins/carrel.js"), undefined);
});

test("what an agent cannot offer is said, and a guard that it cannot enforce is refused", () => {
  const source = join(import.meta.dirname, "../fixtures/pruner.ts");
  const home = new Home([]);
  succeeds(home, "setup claude --yes");
  const caveat = /In Claude Code: - the output of a tool that fails cannot be replaced/;
  assert.match(succeeds(home, `add ${EXTENSIONS.redactor.source} --yes`), caveat);

  const listening = succeeds(home, `add ${source} --yes --allow session.read --allow ui`);
  assert.match(listening, /In Claude Code: - it never gets `context` - you cannot use `\/prune`/);
  const before = home.read(CONFIG);
  fails(
    home,
    `add ${source} --yes --allow context.edit`,
    /guards `context`, which Claude .* pass --not-in claude/,
  );
  assert.equal(home.read(CONFIG), before);
  succeeds(home, `add ${source} --yes --allow context.edit --not-in claude`);

  fails(
    home,
    "setup gemini --yes",
    /`pruner` guards `context`, which Gemini CLI cannot enforce; .* --leave-out/,
  );
  assert.equal(home.read(".gemini/settings.json"), undefined);
  assert.match(succeeds(home, "setup gemini --yes --leave-out"), /pruner is left out/);
  assert.match(home.read(CONFIG), /not-in = \["claude", "gemini"\]/);
});
