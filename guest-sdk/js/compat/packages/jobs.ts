// The main job of each published package, as its README describes it.

import { doesNotMatch, equal, match } from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { REPOSITORY } from "../scenario.ts";
import type { Job } from "./user.ts";

const MCP_SERVER = readFileSync(join(import.meta.dirname, "mcp-server.ts"), "utf8");

const READ_COUNT = { tool: "read", input: { path: "count.txt" } };

const sent = (requests: unknown): string => JSON.stringify(requests);

export const JOBS: Record<string, Job> = {
  "pi-aliases": {
    async play(user) {
      await user.prompt("Remember the heron.");
      await user.terminal.say("/clear");
      await user.terminal.expect((screen) => !screen.includes("Remember the heron."));
      await user.terminal.settled();
      await user.prompt("What now?");
      doesNotMatch(sent(user.requests.at(-1)), /heron/);
      await user.terminal.say("/exit");
      await user.terminal.expect("Pi ended with status 0");
    },
  },

  "pi-mermaid": {
    async play(user) {
      await user.prompt("Draw this:\n```mermaid\ngraph LR\n  Egg --> Chick\n```");
      await user.terminal.expect(/│ Egg ├─+►│ Chick │/);
    },
  },

  "pi-markdown-preview": {
    files: {
      "~/bin/xdg-open": '#!/bin/sh\ncp "$(echo "$1" | cut -c8-)" opened.html\n',
      "notes.md": "# Herons\n\nThey *wade*.\n",
    },
    async play(user) {
      match(
        await user.tool("preview_export", { format: "html", path: "notes.md", outputPath: "out.html" }),
        /out\.html/,
      );
      match(user.read("out.html"), /They <em>wade<\/em>/);
      await user.terminal.say("/preview --browser notes.md");
      await user.terminal.expect(/Opened/);
      await user.terminal.expect(() =>
        user.workspace.shell("cat opened.html || true").includes("<em>wade</em>"),
      );
    },
  },

  "@juicesharp/rpiv-ask-user-question": {
    async play(user) {
      const options = ["Heron", "Egret"].map((label) => ({ label, description: `The ${label}, of course` }));
      const questions = [{ question: "Which bird?", header: "Bird", options }];
      const answer = await user.tool("ask_user_question", { questions }, async () => {
        await user.terminal.expect("The Egret, of course");
        await user.terminal.settled();
        await user.terminal.press("Down", "Enter");
      });
      match(answer, /Which bird\?"="Egret/);
    },
  },

  "@aliou/pi-processes": {
    async play(user) {
      const command = "echo listening-on-$((6 * 7)); sleep 600";
      const started = await user.tool("process", { action: "start", name: "server", command });
      const [id] = /proc_\w+/.exec(started) ?? [started];
      match(await user.tool("process", { action: "output", id }), /listening-on-42/);
      await user.terminal.say("/ps");
      await user.terminal.expect(/Processes[\s\S]*server[\s\S]*listening-on-42/);
      await user.terminal.press("Escape");
      await user.terminal.settled();
      match(await user.tool("process", { action: "stop", id }), /[Ss]topped|terminated/);
    },
  },

  "@gotgenes/pi-permission-system": {
    files: {
      "~/.pi/agent/extensions/pi-permission-system/config.json": JSON.stringify({
        permission: {
          "*": "allow",
          path: { "*.env": "deny" },
          bash: { "*": "allow", "rm *": "deny", "touch *": "ask" },
        },
      }),
      ".env": "KEY=hunter2\n",
      "kept.txt": "kept\n",
    },
    async play(user) {
      match(await user.tool("bash", { command: "cat kept.txt" }), /^kept/);
      match(await user.tool("bash", { command: "true && rm kept.txt" }), /not permitted|denied/i);
      doesNotMatch(await user.tool("read", { path: ".env" }), /hunter2/);
      await user.tool("bash", { command: "touch made.txt" }, async () => {
        await user.terminal.expect(/Permission Required/i);
        await user.terminal.settled();
        await user.terminal.press("y", "y");
      });
      equal(user.read("kept.txt") + user.read("made.txt"), "kept\n");
    },
  },

  "pi-prompt-template-model": {
    files: {
      "~/.pi/agent/prompts/count.md":
        "---\ndescription: Count\nmodel: scripted/second\nskill: birds\n---\nCount the $@.\n",
      "~/.pi/agent/skills/birds/SKILL.md":
        "---\nname: birds\ndescription: On birds\n---\nCount legs, and halve.\n",
    },
    async play(user) {
      await user.prompt("/count herons");
      equal(user.requests[0].model, "second");
      match(sent(user.requests[0]), /Count legs, and halve/);
      match(sent(user.requests[0]), /Count the herons/);
      await user.terminal.expect(/Restored/);
      await user.prompt("Thanks.");
      equal(user.requests.at(-1)?.model, "first");
    },
  },

  "pi-mcp-adapter": {
    files: {
      "server.mts": MCP_SERVER,
      ".mcp.json": JSON.stringify({
        mcpServers: { near: { command: "node", args: ["server.mts"] }, far: { url: "http://SERVICES/mcp" } },
      }),
    },
    async play(user) {
      match(await user.tool("mcp", { connect: "near" }), /near_add/);
      match(await user.tool("mcp", { tool: "near_add", args: { a: 40, b: 2 } }), /The sum is 42/);
      match(await user.tool("mcp", { connect: "far" }), /far_add/);
      match(await user.tool("mcp", { tool: "far_add", args: { a: 1, b: 2 } }), /The sum is 3/);
      await user.terminal.say("/mcp");
      await user.terminal.expect(/MCP Servers[\s\S]*near[\s\S]*far/);
    },
  },

  "pi-web-access": {
    files: {
      "~/.pi/agent/web-search.json": JSON.stringify({
        provider: "searxng",
        workflow: "none",
        searxngBaseUrl: "http://SERVICES",
        ssrf: { allowRanges: ["127.0.0.0/8"] },
      }),
    },
    async play(user) {
      match(await user.tool("web_search", { query: "herons" }), /All about herons/);
      const page = await user.tool("fetch_content", { url: `http://${user.services}/herons` });
      match(page, /## Nesting\n\nThey nest in [_*]colonies[_*]/);
    },
  },

  "pi-lens": {
    setup: REPOSITORY,
    files: {
      "birds.ts": "export function countLegs(birds: number): number {\n  return birds * 2;\n}\n",
      // It tries to install linters, and would wait long for the network.
      "~/.npmrc": "offline=true\n",
    },
    async play(user) {
      match(await user.tool("module_report", { path: "birds.ts" }), /countLegs/);
      match(await user.tool("read_symbol", { path: "birds.ts", symbol: "countLegs" }), /return birds \* 2/);
      const content = "export function run(code: string): void {\n  debugger;\n  eval(code);\n}\n";
      match(await user.tool("write", { path: "run.ts", content }), /🔴[\s\S]*eval/);
    },
  },

  "pi-subagents": {
    files: { "count.txt": "seven herons\n" },
    async play(user) {
      user.expectSubagent("Count the herons.", READ_COUNT, "There are seven.");
      const input = { agent: "delegate", task: "Count the herons.", async: false };
      match(await user.tool("subagent", input), /There are seven\./);
      match(sent(user.requests), /Count the herons[\s\S]*seven herons/);
    },
  },

  "@baochunli/pi-collaborating-agents": {
    files: { "count.txt": "seven herons\n" },
    async play(user) {
      match(await user.tool("agent_message", { action: "reserve", paths: ["count.txt"] }), /Reserved/);
      await user.terminal.say("/agents");
      await user.terminal.expect(/Agents[\s\S]*Feed[\s\S]*File reservations/i);
      await user.terminal.press("Escape");
      await user.terminal.settled();
      // By default it passes a flag that only another package gives Pi.
      user.expectSubagent("Count the herons.", READ_COUNT, "There are seven.");
      await user.tool("subagent", { task: "Count the herons.", sessionControl: false });
      await user.terminal.expect("There are seven.");
      match(sent(user.requests), /Count the herons[\s\S]*seven herons/);
    },
  },
};
