// The twin of scenario/src/lib.rs, written as a Pi extension would be.

import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

const MOMENT = 1;
const NO_ARGUMENTS = { type: "object" };

let firstContext: ExtensionContext | undefined;
let unlocked = false;
let count = 0;

/** The first context that a handler was given. */
function first(ctx: ExtensionContext): ExtensionContext {
  firstContext ??= ctx;
  return firstContext;
}

export default function (pi: ExtensionAPI) {
  pi.registerFlag("step", {
    description: "Names the session in what is printed",
    type: "string",
    default: "none",
  });
  const state = (ctx) => `step=${pi.getFlag("step")} idle=${first(ctx).isIdle()}`;
  const id = (ctx) => ctx.sessionManager.getSessionId();

  pi.on("session_start", (event, ctx) => console.log(`start ${event.reason} ${state(ctx)}`));
  pi.on("agent_end", (_event, ctx) => console.log(`end ${state(ctx)}`));
  pi.on("session_shutdown", (event, ctx) => console.log(`shutdown ${event.reason} ${id(ctx)}`));
  pi.on("before_agent_start", (_event, ctx) => console.log(`prompt ${id(ctx)}`));
  pi.on("session_compact", async (event, ctx) => {
    await sleep(MOMENT);
    console.log(`compacted ${event.reason} ${id(ctx)} ${ctx.cwd}`);
    if (event.compactionEntry.summary === "throw") throw new Error("the summary is unusable");
  });
  guards(pi);
  tools(pi);
  commands(pi);
}

function guards(pi: ExtensionAPI) {
  pi.on("tool_call", async (event) => {
    if (event.toolName !== "bash") return;
    if (event.input.command === "throw") throw new Error("the gate broke");
    if (!unlocked) return { block: true, reason: "locked" };
  });
  pi.on("before_provider_request", (event, ctx) => {
    ctx.isIdle();
    if (event.payload.model === "throw") throw new Error("the cap broke");
    return { ...event.payload, max_tokens: 100 };
  });
}

async function hold(pi: ExtensionAPI, ctx: ExtensionContext) {
  // In Pi a withdrawn dialog gives false, where in Rust it is an error.
  if (!(await ctx.ui.confirm("hold", ""))) throw new Error("it was withdrawn");
  pi.appendEntry("held");
}

function tools(pi: ExtensionAPI) {
  const tool = (name, description, run) =>
    pi.registerTool({
      name,
      label: name,
      description,
      parameters: NO_ARGUMENTS,
      execute: async (_id, _arguments, _signal, _update, ctx) => ({
        content: [{ type: "text", text: await run(ctx) }],
        details: undefined,
      }),
    });
  tool("count", "Counts its calls", () => String(++count));
  tool("hold", "Waits for the test", (ctx) => hold(pi, ctx).then(() => "held"));
}

function commands(pi: ExtensionAPI) {
  const command = (name, description, handler) => pi.registerCommand(name, { description, handler });
  command("hold", "Waits for the test", (_args, ctx) => hold(pi, ctx));
  command("allow", "Unlocks the gate", async () => {
    unlocked = true;
  });
  command("rename", "Renames the session", async (name) => pi.setSessionName(name));
  command("leave", "Starts a new session, then uses the old", async (_args, ctx) => {
    await ctx.newSession();
    try {
      pi.setSessionName("late");
    } catch (error) {
      throw new Error(`${error.refusal.tag} after ${error.refusal.val.endedBy}`);
    }
  });
  command("tick", "Writes entries for ever", async () => {
    setInterval(() => pi.appendEntry("tick"), 10 * MOMENT);
  });
  command("renames", "Subscribes handlers that rename", async (how) => renames(pi, how));
}

function renames(pi: ExtensionAPI, how: string) {
  const onChange = (suffix) =>
    pi.on("session_info_changed", async ({ name = "" }) => {
      console.log(`changed ${name}`);
      if (how === "await") await sleep(MOMENT);
      pi.setSessionName(name + suffix);
    });
  const propose = (suffix) =>
    pi.on("session_before_metadata_change", ({ update }) => {
      const name = update.name ?? "";
      console.log(`before ${name} was ${pi.getSessionName() ?? "unnamed"}`);
      if (name.startsWith("write")) pi.setSessionName("written");
      if (name === "cancel-a" || name === "write-cancel") return { cancel: true };
      if (name !== "write") return { update: { name: name + suffix } };
    });
  // Writes until one lands outside a round of handlers, and so starts the next.
  const keepRenaming = async (from) => {
    for (let name = `${from}+`; ; name += "+") {
      await sleep(MOMENT);
      pi.setSessionName(name);
    }
  };

  if (how === "write" || how === "await") ["-a", "-b"].forEach(onChange);
  else if (how === "chain") ["-a", "-b"].forEach(propose);
  else if (how === "timer") pi.on("session_info_changed", ({ name = "" }) => void keepRenaming(name));
  else throw new Error("say write, await, chain or timer");
}
