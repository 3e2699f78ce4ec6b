// Examples that draw in the terminal, or take its keys.

import { REPOSITORY, type TerminalScenario, type TerminalStep } from "../scenario.ts";

const ESCAPE = ["Escape"];
const ENTER = ["Enter"];
const EXPAND = ["C-o"];
const GIT = ["exec=git", "fs.read=."];
/** Pi's own tools, as these examples wrap them. */
const FILES = ["fs.read=.", "fs.write=.", "fs.read=/bin"];

const HELLO: TerminalStep = { say: "Hello.", replies: ["Hello to you."], until: "Hello to you." };

function call(tool: string, input: object, rest: TerminalStep): TerminalStep {
  return { say: `Use ${tool}.`, replies: [{ tool, input }], ...rest };
}

function program(name: string, script: string): string {
  return `cat > ~/bin/${name} <<'END'\n#!/bin/sh\n${script}\nEND\nchmod +x ~/bin/${name}`;
}

const options = (...labels: string[]) => labels.map((label) => ({ label, value: label }));

export const TERMINAL: Record<string, TerminalScenario> = {
  "border-status-editor": {
    allow: GIT,
    setup: REPOSITORY,
    inTerminal: [
      { type: "typed", until: /─ scripted\/first · |─ first · / },
      { press: ["C-u"], gone: "typed" },
      HELLO,
    ],
  },
  "built-in-tool-renderer": {
    allow: FILES,
    setup: "printf 'one\\ntwo\\n' > notes.txt",
    inTerminal: [
      call("read", { path: "notes.txt" }, { until: /\d lines[\s\S]*Done/ }),
      { press: EXPAND, until: "two" },
      call("bash", { command: "echo from $((1 + 1)) shells" }, { until: /from 2 shells[\s\S]*Done/ }),
    ],
  },
  "custom-footer": {
    setup: REPOSITORY,
    inTerminal: [
      { say: "/footer", until: "first (main)" },
      { ...HELLO, until: "↑1.2k ↓30 $0.000" },
      { say: "/footer", gone: "first (main)" },
    ],
  },
  "custom-header": {
    inTerminal: [{ until: "coding agent" }, { say: "/builtin-header", gone: "coding agent" }],
  },
  "entry-renderer": { inTerminal: [{ say: "/status-card All is well", until: "[status] All is well" }] },
  "github-issue-autocomplete": {
    allow: [...GIT, "exec=gh"],
    setup: [
      REPOSITORY,
      "git remote add origin https://github.com/acme/widgets.git",
      program(
        "gh",
        `echo '[{"number":7,"title":"Crash","state":"OPEN"},{"number":9,"title":"Typo","state":"OPEN"}]'`,
      ),
    ].join("\n"),
    inTerminal: [
      { type: "See #", until: "Typo" },
      { press: ["Down", "Tab"], until: "See #9", gone: "Typo" },
    ],
  },
  handoff: {
    inTerminal: [
      HELLO,
      { say: "/handoff Go on", replies: ["A prompt for the next session"], until: "Edit handoff prompt" },
      { press: ENTER, until: "Handoff ready" },
    ],
  },
  "mac-system-theme": {
    allow: ["exec=sh", "exec=osascript"],
    setup: program("osascript", "echo false"),
    inTerminal: [{ say: "!sed -n '/theme/p' ~/.pi/agent/settings.json", until: '"theme": "light"' }],
  },
  "message-renderer": {
    inTerminal: [
      { say: "/status warn Low on disk", until: "[WARN]" },
      { press: EXPAND, until: /at \d/ },
    ],
  },
  "minimal-mode": {
    allow: FILES,
    inTerminal: [
      call("bash", { command: "echo from $((1 + 1)) shells" }, { until: "Done.", gone: "from 2 shells" }),
      { press: EXPAND, until: "from 2 shells" },
    ],
  },
  "modal-editor": {
    inTerminal: [
      { type: "xHello.", until: "INSERT" },
      { press: ESCAPE, until: "NORMAL" },
      { press: ["0", "x", "i"], until: "INSERT", gone: "xHello" },
      { press: ENTER, until: "Done." },
      { type: "/sess", until: "Show session info" },
      { press: ["Tab"], until: "/session", gone: "Show session info" },
    ],
  },
  notify: { inTerminal: [{ ...HELLO, writes: /\]777;notify;(\[notify\] )?Pi;Ready for input/ }] },
  "overlay-qa-tests": {
    inTerminal: [
      { say: "/overlay-anchors", until: "Anchor Test" },
      { press: ["Space"], until: "top-center" },
      { press: ESCAPE, gone: "Anchor Test" },
      { say: "/overlay-focus", until: "Gamma" },
      { type: "one", until: "one" },
      { press: ["Tab"] },
      { type: "two", until: "two" },
      { press: ["C-c"], gone: "Gamma" },
      { say: "/overlay-animation", until: /Frame: [1-9]\d/, moves: true },
      { press: ESCAPE, gone: "Frame:" },
    ],
  },
  "overlay-test": {
    inTerminal: [
      { say: "/overlay-test", until: "GREEN" },
      { type: "日本語", until: "Search: 日本語" },
      { press: ENTER, until: '"日本語"', gone: "Overlay Test" },
    ],
  },
  preset: {
    allow: ["fs.read=.pi", "fs.read=~/.pi/agent/presets.json"],
    setup: `mkdir .pi && echo '{"plan": {"tools": ["read"], "instructions": "Only plan."}}' > ~/.pi/agent/presets.json`,
    inTerminal: [{ say: "/preset", until: "Select Preset" }, { press: ENTER, until: "preset:plan" }, HELLO],
  },
  qna: {
    inTerminal: [HELLO, { say: "/qna", replies: ["Q: Which one?"], until: "Questions loaded" }],
  },
  question: {
    inTerminal: [
      call(
        "question",
        { question: "Which?", options: [{ label: "Tea" }, { label: "Coffee" }] },
        { until: "Enter to select", moves: true },
      ),
      { press: ["Down", "Down", "Enter"], until: "Your answer:", moves: true },
      { type: "Water", until: "Water", moves: true },
      { press: ENTER, until: /\(wrote\) Water[\s\S]*Done/ },
    ],
  },
  questionnaire: {
    inTerminal: [
      call(
        "questionnaire",
        {
          questions: [
            { id: "drink", prompt: "Which drink?", options: options("Tea", "Coffee") },
            { id: "size", prompt: "Which size?", options: options("Small", "Large") },
          ],
        },
        { until: "Which drink?", moves: true },
      ),
      { press: ["Down", "Enter"], until: "Which size?", moves: true },
      { press: ENTER, until: "Ready to submit", moves: true },
      { press: ENTER, until: /drink: 2\. Coffee[\s\S]*Done/ },
    ],
  },
  "rainbow-editor": {
    // Each letter has a colour of its own.
    inTerminal: [
      { type: "ultrathink", until: "ultrathink", writes: /(.\[38;2;[\d;]+m[a-z]){10}/, moves: true },
    ],
  },
  snake: {
    inTerminal: [
      { say: "/snake", until: "GAME OVER!", moves: true },
      { press: ["q"], gone: "SNAKE" },
    ],
  },
  "space-invaders": {
    inTerminal: [
      { say: "/invaders", until: "SPACE INVADERS", moves: true },
      { press: ESCAPE, gone: "SPACE INVADERS" },
      { say: "/invaders", until: "PAUSED", moves: true },
      { press: ["q"], gone: "SPACE INVADERS" },
    ],
  },
  summarize: {
    // It asks for this model by name.
    setup: `sed -i.old 's/"google"/"openai"/; s/gemini-2.5-flash/gpt-5.2/' ~/.pi/agent/models.json`,
    inTerminal: [
      HELLO,
      {
        say: "/summarize",
        replies: ["They **met**.\n\n- and talked"],
        until: /Conversation Summary[\s\S]*and talked/,
      },
      { press: ENTER, gone: "Conversation Summary" },
    ],
  },
  "tic-tac-toe": {
    inTerminal: [
      { say: "/tic-tac-toe", until: "ENTER" },
      {
        press: ENTER,
        replies: [{ tool: "tic_tac_toe", input: { action: "play" } }],
        until: /Player X played[\s\S]*Done/,
      },
      { press: ESCAPE, gone: "ENTER" },
    ],
  },
  todo: {
    inTerminal: [
      call("todo", { action: "add", text: "Buy milk" }, { until: /✓ Added #1 Buy milk[\s\S]*Done/ }),
      { say: "/todos", until: "0/1 completed" },
      { press: ESCAPE, gone: "0/1 completed" },
    ],
  },
  tools: {
    settings: { tuiMode: "regular" },
    inTerminal: [
      { say: "/tools", until: "Tool Configuration" },
      { press: ["Down", "Enter"], until: /bash +disabled/ },
      { press: ESCAPE, gone: "Tool Configuration" },
      HELLO,
    ],
  },
  "working-message-test": {
    inTerminal: [{ say: "Hello.", replies: [{ hold: true }], until: "Working... (custom)" }],
  },
};
