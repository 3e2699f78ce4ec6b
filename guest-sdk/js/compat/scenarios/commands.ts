// Examples whose purpose is a command, a dialog or something shown.

import { prompts, type Scenario, toolCall } from "../scenario.ts";

const NEW_SESSION = { type: "new_session" };

export const COMMANDS: Record<string, Scenario> = {
  bookmark: {
    steps: prompts("/bookmark early", "Hello.", "/bookmark here", "/unbookmark", "/unbookmark"),
    shows: ["Bookmarked as: here", "Removed bookmark: here", '"label":"here"'],
  },
  commands: {
    steps: [
      { prompt: "/commands extension", answers: ["--- Extensions ---"] },
      { prompt: "/commands skill" },
    ],
    shows: ["/commands - List available slash commands", "No skill commands found"],
  },
  "confirm-destructive": {
    steps: [
      { prompt: "Hello." },
      { rpc: NEW_SESSION, answers: [false] },
      { rpc: { type: "clone" }, answers: ["No, stay in current session"] },
      { rpc: NEW_SESSION, answers: [true] },
    ],
    shows: ["Clear cancelled", "Fork cancelled", '"cancelled":true', '"cancelled":false'],
  },
  "event-bus": {
    steps: prompts("/emit over the bus"),
    shows: ["Session started", "Event from /emit command: over the bus"],
  },
  "hidden-thinking-label": {
    steps: prompts("/thinking-label Musing", "/thinking-label"),
    shows: ["label set to: Musing"],
  },
  "model-status": {
    steps: [{ rpc: { type: "set_model", provider: "scripted", modelId: "second" }, until: "🤖" }],
    shows: ["Model: scripted/second"],
  },
  "reload-runtime": {
    setup: "mkdir -p ~/.pi/agent/prompts",
    steps: [
      { shell: "echo 'Found after the reload.' > ~/.pi/agent/prompts/late.md" },
      { prompt: "/reload-runtime" },
      { prompt: "/late" },
      toolCall("reload_runtime", {}),
    ],
    shows: ["Found after the reload.", "Reload requested"],
  },
  "rpc-demo": {
    steps: [
      toolCall("bash", { command: "rm -rf scratch" }, { answers: ["Block"] }),
      { prompt: "/rpc-input", answers: ["typed"] },
      { prompt: "/rpc-editor", answers: ["one\ntwo"] },
      { prompt: "/rpc-prefill" },
      { rpc: NEW_SESSION, answers: [false] },
    ],
    shows: ["Blocked by user", "You entered: typed", "(2 lines)", "set_editor_text", "Clear cancelled"],
  },
  "send-user-message": {
    steps: [
      { prompt: "/ask What is it?", until: "agent_settled" },
      { prompt: "/askwith And why?", until: "agent_settled" },
      { prompt: "/ask" },
    ],
    shows: ["What is it?", "User request: And why?", "Usage: /ask"],
  },
  "session-name": {
    steps: prompts("/session-name", "/session-name Plans", "/session-name"),
    shows: ["Session: Plans", '"type":"session_info"'],
  },
  "shutdown-command": {
    steps: [toolCall("deploy_and_exit", { environment: "staging" }, { until: "(Pi quits first)" })],
    shows: ["Deploying to staging", "Pi had quit"],
  },
  "status-line": { steps: prompts("Hello."), shows: ["Turn 1 complete"] },
  "system-prompt-header": { steps: prompts("Hello."), shows: ["System: "] },
  "timed-confirm": {
    steps: [
      { prompt: "/timed", answers: [true] },
      { prompt: "/timed-select", answers: ["Option B"] },
      { prompt: "/timed-signal", answers: [null] },
    ],
    shows: ["Confirmed by user!", "Selected: Option B", "Dialog timed out"],
  },
  "titlebar-spinner": {
    steps: [
      { prompt: "Hello.", replies: [{ hold: true }], until: "⠹", leavesRunning: true },
      { rpc: { type: "abort" }, until: "agent_settled" },
    ],
    animates: /[⠀-⣿]/,
    shows: ["π - project", "animated"],
  },
  "widget-placement": { steps: [], shows: ["Below editor widget"] },
  "working-indicator": {
    steps: prompts("/working-indicator pulse", "/working-indicator wrong"),
    shows: ["Indicator: custom pulse"],
  },
};
