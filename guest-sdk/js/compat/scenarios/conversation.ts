// Examples that change or watch what passes between the user and the model.

import { prompts, REPOSITORY, type Scenario, toolCall } from "../scenario.ts";

/** Git is confined to the extension's folders, and writes even to say what has changed. */
const GIT = ["fs.read=.", "fs.write=."];
/** The example watches this very path. */
const TRIGGER = "/tmp/agent-trigger.txt";

export const CONVERSATION: Record<string, Scenario> = {
  "auto-commit-on-exit": {
    allow: GIT,
    setup: `${REPOSITORY} && echo two >> file.txt`,
    steps: [{ prompt: "Hello.", replies: ["Added a line"] }],
    after: "git log --format=%s",
    shows: ["[pi] Added a line\\nfirst"],
  },
  "claude-rules": {
    allow: ["fs.read=.claude"],
    setup: "mkdir -p .claude/rules/deep && touch .claude/rules/style.md .claude/rules/deep/tests.md",
    steps: prompts("Hello."),
    shows: ["Found 2 rule(s)", "- .claude/rules/deep/tests.md"],
  },
  "custom-compaction": {
    allow: ["context.edit"],
    steps: [
      ...prompts("Hello.", "Again."),
      { rpc: { type: "compact" }, replies: ["A summary of my own."] },
      { prompt: "Go on." },
    ],
    shows: ["with gemini-2.5-flash", "A summary of my own."],
  },
  "debug-provider": {
    steps: prompts("/debug-provider on", "Hello.", "/debug-provider off", "Again."),
    shows: ["debug-provider-events", "finish_reason"],
  },
  "dirty-repo-guard": {
    allow: GIT,
    setup: `${REPOSITORY} && echo two >> file.txt`,
    steps: [
      { rpc: { type: "new_session" }, answers: ["No, let me commit first"] },
      { shell: "git commit -qam second" },
      { rpc: { type: "new_session" } },
    ],
    shows: ["You have 1 uncommitted file(s)", '"cancelled":true'],
  },
  "dynamic-resources": { steps: prompts("/dynamic", "Hello."), shows: ["dynamic-resources/SKILL.md"] },
  "file-trigger": {
    allow: [`fs.read=${TRIGGER}`, `fs.write=${TRIGGER}`],
    setup: `set -C && : > ${TRIGGER}`,
    steps: [{ shell: `echo wake up >> ${TRIGGER}`, until: "agent_settled" }],
    cleanup: `rm ${TRIGGER}`,
    shows: ["External trigger: wake up"],
  },
  "git-checkpoint": {
    allow: GIT,
    setup: `${REPOSITORY} && echo two >> file.txt`,
    steps: [
      {
        prompt: "Look.",
        replies: [{ tool: "read", input: { path: "file.txt" } }, { hold: true }],
        leavesRunning: true,
      },
      { shell: "git checkout -q file.txt", leavesRunning: true },
      { prompt: "/fork-at-tool-call", answers: ["Yes, restore code to that point"] },
    ],
    after: "cat file.txt",
    shows: ["Code restored to checkpoint", '"one\\ntwo\\n"'],
  },
  "git-merge-and-resolve": {
    allow: GIT,
    setup: `${REPOSITORY} && git checkout -qb other && echo theirs > file.txt && git commit -qam theirs
      git checkout -q main && echo ours > file.txt && git commit -qam ours
      git remote add origin . && git fetch -q origin && git branch -qu origin/other`,
    steps: [
      {
        prompt: "Hello.",
        replies: [
          "Hi.",
          {
            tool: "bash",
            input: {
              command: "git checkout -q --ours . && git commit -qam merged && git branch --unset-upstream",
            },
          },
        ],
      },
    ],
    shows: ["Merged origin/other with conflicts", "file.txt:1-5"],
  },
  "inline-bash": {
    steps: prompts("It is !{echo noon} and !{echo no >&2; exit 2}."),
    shows: ["It is noon and no.", "exit code 2"],
  },
  "input-transform": { steps: prompts("ping", "?quick Why?", "Hello."), shows: ["pong", "Respond briefly"] },
  "input-transform-streaming": {
    allow: GIT,
    setup: `${REPOSITORY} && echo two >> file.txt`,
    steps: prompts("Review my changes.", "Hello."),
    shows: ["1 file changed"],
  },
  pirate: { steps: prompts("/pirate", "Hello.", "/pirate", "Again."), shows: ["PIRATE MODE"] },
  "prompt-customizer": { steps: prompts("Hello."), shows: ["tool_guidance"] },
  "provider-payload": {
    allow: ["fs.write=.pi"],
    setup: "mkdir .pi",
    steps: [toolCall("bash", { command: "true" })],
    after: "cat .pi/provider-payload.log || echo absent",
    shows: ["[200] {"],
  },
  "trigger-compact": {
    allow: ["context.edit"],
    steps: [
      ...prompts("Hello.", "Again."),
      { prompt: "/trigger-compact Keep the names.", until: "Compaction completed" },
    ],
    shows: ["Compaction completed", "Keep the names."],
  },
};
