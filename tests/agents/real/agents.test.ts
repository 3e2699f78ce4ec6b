// What holds in every agent.

import assert from "node:assert/strict";
import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { suite, test } from "node:test";
import { claude } from "../drivers/claude.ts";
import { codex } from "../drivers/codex.ts";
import { gemini } from "../drivers/gemini.ts";
import { opencode } from "../drivers/opencode.ts";
import { CARREL } from "../extensions.ts";
import { Home, SECRET } from "../home.ts";
import { killCarrel, prompt, setUp } from "./session.ts";

for (const agent of [claude, codex, gemini, opencode]) {
  suite(agent.name, () => {
    test("Pi's own gates block, and the same calls run once setup is undone", async () => {
      // Gemini CLI refuses `.env` itself, before any hook. The gate takes these names too.
      const files = { "project/build/kept": "1", "project/prod.env": "old\n" };
      const home = setUp(agent, ["permission-gate", "protected-paths"], files);
      const at = (name) => join(home.project, name);
      const script = [
        agent.shell("rm -r build"),
        agent.write(at("app.env"), "KEY=1"),
        agent.shell("cat prod.env"),
        agent.edit(at("prod.env"), "old", "new"),
        agent.write(at("notes.txt"), "fine"),
      ];
      const state = () =>
        ["build/kept", "app.env", "notes.txt"].map((it) => home.read(`project/${it}`)?.trim());

      const { results, said } = await prompt(agent, home, script);
      assert.match(results[0], /Blocked by user|Dangerous command blocked/, said);
      assert.match(results[1], /app\.env" is protected/);
      assert.match(results[3], /prod\.env" is protected/);
      assert.deepEqual(state(), ["1", undefined, "fine"]);
      assert.equal(home.read("project/prod.env"), "old\n");

      assert.equal(home.carrel(["setup", agent.name, "--undo", "--yes"]).status, 0);
      await prompt(agent, home, script.slice(0, 2));
      assert.deepEqual(state(), [undefined, "KEY=1", "fine"]);
    });

    test("the redactor hides a secret from the model", async () => {
      const home = setUp(agent, ["redactor"], { "project/keys.txt": `before ${SECRET} after\n` });
      const script = [agent.shell("cat keys.txt"), agent.read(join(home.project, "keys.txt"))];
      const { results, heard, said } = await prompt(agent, home, script);
      assert.equal(results.length, 2, said);
      for (const result of results) assert.match(result, /before \[redacted\] after/);
      assert(!heard.includes(SECRET));
    });

    test("a secret in the output of a command that fails does not reach the model", async () => {
      const home = setUp(agent, ["redactor"], { "project/keys.txt": `${SECRET}\n` });
      const { heard } = await prompt(agent, home, [agent.shell("touch ran; cat keys.txt; exit 1")]);
      assert.equal(home.read("project/ran"), "");
      assert(!heard.includes(SECRET));
    });

    test("a Python tool runs, its gate shares its state, and the next session has none of it", async () => {
      const home = setUp(agent, ["counter"]);
      const count = agent.tool("count", {});
      const finish = agent.shell("touch finished");
      const { results, said } = await prompt(agent, home, [count, finish, count, finish]);
      assert.match(results[0], /counted 1/, said);
      assert.match(results[1], /only 1 counted/);
      assert.match(results[2], /counted 2/);
      assert.equal(home.read("project/finished"), "");
      assert.match((await prompt(agent, home, [finish])).results[0], /only 0 counted/);
    });

    test("killing Carrel blocks the next call", async () => {
      const home = setUp(agent, ["permission-gate"]);
      let wasKilled = false;
      const afterKill = async () => {
        await killCarrel(home);
        wasKilled = true;
        return agent.shell("touch second");
      };
      await prompt(agent, home, [agent.shell("touch first"), afterKill, agent.shell("touch third")]);
      assert(wasKilled);
      const made = ["first", "second", "third"].map((name) => home.read(`project/${name}`));
      assert.deepEqual(made, ["", undefined, undefined]);
    });

    test("a missing program blocks", async () => {
      const copy = join(new Home([]).path, "carrel");
      copyFileSync(CARREL, copy);
      const home = setUp(agent, ["permission-gate"], {}, copy);
      rmSync(copy);
      const { heard, said } = await prompt(agent, home, [agent.shell("touch ran")], {
        text: "A private prompt.",
      });
      assert.equal(home.read("project/ran"), undefined, said);
      assert(!heard.includes("A private prompt."), said);
    });

    test("neither silence nor a rewrite skips the agent's own permission prompt", async () => {
      const home = setUp(agent, ["subject"]);
      const script = [agent.shell("touch plain"), agent.shell("touch before")];
      const made = () => ["plain", "before", "after"].map((name) => home.read(`project/${name}`));
      const { requests, said } = await prompt(agent, home, script, { isTrusting: false });
      assert(requests > 0, said);
      assert.deepEqual(made(), [undefined, undefined, undefined]);
      await prompt(agent, home, script);
      assert.deepEqual(made(), ["", undefined, ""]);
    });

    test("prompt handlers add to a prompt, and keep one from the model", async () => {
      const home = setUp(agent, ["subject"]);
      assert((await prompt(agent, home, [], { text: "rules" })).heard.includes("Use tabs."));
      const { heard, said } = await prompt(agent, home, [], { text: "My password is hunter2" });
      assert(!heard.includes("hunter2"));
      assert((heard + said).includes("My password is ***"), said);
    });

    test("the model cannot call the hook tool", async () => {
      const home = setUp(agent, ["subject"]);
      const input = { hook_event_name: "UserPromptSubmit", session_id: "s", prompt: "rules" };
      const { results, heard } = await prompt(agent, home, [agent.tool("carrel_hook", input)]);
      assert.match(results[0], /No such tool|unsupported call|not found|unavailable tool/i);
      assert(!heard.includes("Use tabs."));
    });
  });
}
