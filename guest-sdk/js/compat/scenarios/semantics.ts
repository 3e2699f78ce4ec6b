import { prompts, type Scenario, toolCall } from "../scenario.ts";

/** For extensions/semantics.js. */
export const SEMANTICS: Scenario = {
  allow: ["context.edit"],
  flags: { colour: "blue" },
  steps: [
    ...prompts("/getters", "/modules", "/bus", "/late", "Say secret."),
    toolCall("bash", { command: "echo" }),
    toolCall("steps", { speed: "fast" }),
    toolCall("nested", {}),
    toolCall("forever", {}, { until: "waiting for ever", leavesRunning: true }),
    { rpc: { type: "abort" }, until: "agent_settled" },
    { prompt: "/ask", replies: ["Answered aside."] },
    { prompt: "/move", until: "moved" },
  ],
  shows: [
    "Say nothing.",
    '"header":"edited"',
    "went fast",
    "nested said inner edited",
    "heard AbortError",
    "heard once",
    "Answered aside.",
    "First words.",
  ],
};
