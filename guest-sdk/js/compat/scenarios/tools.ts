// Examples that add, replace or guard tools.

import { type Scenario, toolCall } from "../scenario.ts";

/** Puts a shell script on the PATH, in the place of a program that a machine may not have. */
function program(name: string, script: string): string {
  return `printf '#!/bin/sh\\n%s\\n' '${script}' > ~/bin/${name} && chmod +x ~/bin/${name}`;
}

export const TOOLS: Record<string, Scenario> = {
  "bash-spawn-hook": {
    allow: ["fs.read=.", "fs.read=/bin", "fs.read=~/.profile", "env=HOME"],
    setup: "echo 'export GREETING=from-profile' > ~/.profile",
    steps: [
      toolCall("bash", { command: "echo $GREETING $PI_SPAWN_HOOK" }),
      toolCall("bash", { command: "exit 3" }),
    ],
    shows: ["from-profile 1", "code 3"],
  },
  "dynamic-tools": {
    steps: [
      toolCall("echo_session", { message: "one" }),
      { prompt: "/add-echo-tool shout" },
      toolCall("shout", { message: "two" }),
    ],
    shows: ["[session] one", "[shout] two"],
  },
  hello: { steps: [toolCall("hello", { name: "Ada" }), toolCall("hello", {})], shows: ["Hello, Ada!"] },
  "permission-gate": {
    setup: "mkdir kept removed",
    steps: [
      toolCall("bash", { command: "rm -rf kept" }, { answers: ["No"] }),
      toolCall("bash", { command: "rm -rf removed" }, { answers: ["Yes"] }),
    ],
    after: "ls",
    shows: ["Blocked by user", '"kept\\n"'],
  },
  "plan-mode": {
    steps: [
      { prompt: "/plan" },
      toolCall("bash", { command: "touch made" }),
      {
        prompt: "Plan it.",
        replies: ["Plan:\n1. Read the whole file\n2. Change the last line", "[DONE:1] and [DONE:2]"],
        answers: ["Execute the plan (track progress)"],
      },
      { prompt: "/todos" },
    ],
    shows: ["Plan mode: command blocked", "Plan Steps (2)", "📋 2/2"],
  },
  "protected-paths": {
    steps: [
      toolCall("write", { path: ".env", content: "x" }),
      toolCall("write", { path: "notes.txt", content: "x" }),
    ],
    after: "ls -A",
    shows: ["Blocked write to protected path: .env"],
  },
  ssh: {
    allow: ["env=HOME", "fs.read=.", "fs.read=~/remote", "fs.write=~/remote"],
    flags: { ssh: "nobody" },
    // The "remote" machine is a folder beside the project.
    setup: `mkdir ~/remote && echo far > ~/remote/there.txt && ${program("ssh", 'cd ~/remote && exec sh -c "$2"')}`,
    steps: [
      toolCall("read", { path: "there.txt" }),
      toolCall("write", { path: "new.txt", content: "first\n" }),
      toolCall("edit", { path: "new.txt", edits: [{ oldText: "first", newText: "second" }] }),
      toolCall("bash", { command: "cat new.txt" }),
      { rpc: { type: "bash", command: "cat there.txt" } },
    ],
    after: "cat ~/remote/new.txt || echo absent",
    shows: ["SSH mode: nobody:~/remote", '"output":"far\\n"', '"second\\n"'],
  },
  "structured-output": {
    steps: [toolCall("structured_output", { headline: "Ship", summary: "Ready.", actionItems: ["tag"] })],
    shows: ["Saved structured output: Ship"],
  },
  subagent: {
    // It looks for agents in every folder above the project.
    allow: ["fs.read", "fs.write=$TMPDIR"],
    setup: `mkdir ~/.pi/agent/agents && printf -- '---\\nname: scout\\ndescription: Looks around\\ntools: read\\n---\\nBe brief.\\n' > ~/.pi/agent/agents/scout.md`,
    steps: [
      {
        prompt: "Delegate.",
        replies: [{ tool: "subagent", input: { agent: "scout", task: "Look" } }, "Nothing here."],
      },
      toolCall("subagent", { agent: "absent", task: "Look" }),
    ],
    shows: ["Nothing here.", "Be brief.", "Unknown agent"],
  },
  "tool-override": {
    allow: ["tools.control", "fs.read=.", "fs.read=~/.pi/agent", "fs.write=~/.pi/agent"],
    setup: "echo open > notes.txt && echo KEY=1 > .env",
    steps: [
      toolCall("read", { path: "notes.txt" }),
      toolCall("read", { path: ".env" }),
      toolCall("read", { path: "absent" }),
      { prompt: "/read-log" },
    ],
    shows: ["Access denied", "ALLOWED: ~/project/notes.txt", "ENOENT"],
  },
  "truncated-tool": {
    allow: ["exec=rg", "fs.read=."],
    setup: `seq 2500 > numbers.txt && ${program("rg", 'exec grep -rn "$3" "$4"')}`,
    steps: [
      toolCall("rg", { pattern: "2499" }),
      toolCall("rg", { pattern: "absent" }),
      toolCall("rg", { pattern: "." }),
    ],
    shows: ["numbers.txt:2499", "No matches found", "Output truncated: showing"],
  },
  "with-deps": {
    steps: [
      toolCall("parse_duration", { duration: "2 days" }),
      toolCall("parse_duration", { duration: "soon" }),
    ],
    shows: ["172800000", "Invalid duration"],
  },
};

/** For the npm package `@juicesharp/rpiv-todo`, which is not one of the examples. */
export const TODO_PACKAGE: Scenario = {
  allow: ["fs.read=~/.config/rpiv-todo", "env=XDG_CONFIG_HOME"],
  steps: [
    toolCall("todo", { action: "create", subject: "Write the tests" }),
    toolCall("todo", { action: "update", id: 1, status: "in_progress" }),
    toolCall("todo", { action: "update", id: 9, status: "completed" }),
    { rpc: { type: "clone" } },
    toolCall("todo", { action: "list" }),
    { prompt: "/todos" },
  ],
  shows: ["1 in progress", "#1 Write the tests"],
};
