// The extension that tests/conformance describes.

import { readFileSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

const said = (text) => ({ content: [{ type: "text" as const, text }], details: undefined });

export default function (pi: ExtensionAPI) {
  // In one session, the tools and flags of the five would clash.
  if (process.env.CONFORMANCE_RELAY) {
    pi.events.on("to-ts", (data) => pi.events.emit("to-python", { ...data, via: `${data.via} ts` }));
    return;
  }
  const command = (name: string, handler: (text: string, ctx: ExtensionCommandContext) => unknown) =>
    pi.registerCommand(name, { handler: async (text, ctx) => void (await handler(text, ctx)) });

  if (process.env.CONFORMANCE_LAZY) {
    command("scan", (_, ctx) => {
      const branch = ctx.sessionManager.getBranch();
      const notes = branch.filter((entry) => entry.customType === "note").map((entry) => entry.data);
      ctx.ui.notify(`${branch.length} entries: ${notes.join(" ")}`);
    });
    pi.on("context", (event) => {
      const messages = event.messages.filter((message) => message.role !== "custom");
      for (const { content } of messages) {
        for (const part of content) if (part.text) part.text = part.text.replaceAll("SECRET", "hidden");
      }
      return { messages };
    });
    return;
  }

  let visits = 0;
  pi.registerFlag("greeting", { description: "What to say", type: "string", default: "Hello" });
  pi.registerFlag("loud", { description: "Whether to shout", type: "boolean", default: false });
  pi.on("session_start", (start, ctx) => ctx.ui.notify(`start ${start.reason}`));
  command("flags", (_, ctx) =>
    ctx.ui.notify(`greeting=${pi.getFlag("greeting")} loud=${pi.getFlag("loud")}`),
  );
  command("idle", (_, ctx) => ctx.ui.notify(`idle=${ctx.isIdle()}`));
  command("visit", (_, ctx) => ctx.ui.notify(`visit ${++visits}`));

  const proposals = { secret: { cancel: true }, wip: { update: { name: "draft" } } };
  pi.on("session_before_metadata_change", ({ update }) => proposals[update.name]);
  pi.on("session_info_changed", ({ name }) => {
    if (name?.startsWith("echo")) pi.setSessionName(`${name}!`);
  });
  command("rename", (name) => pi.setSessionName(name));
  command("name", (_, ctx) => ctx.ui.notify(pi.getSessionName() ?? "unnamed"));

  pi.on("tool_call", async ({ input }, ctx) => {
    const line = input.command ?? "";
    if (line === "throw") throw new Error("the gate broke");
    if (line === "crash") process.exit(1);
    if (line.startsWith("peek ")) await readFile(line.slice("peek ".length)).catch(() => {});
    if (line.includes("rm -rf")) return { block: true, reason: `not ${line}` };
    if (line.startsWith("sudo") && !(await ctx.ui.confirm("As root?", line))) {
      return { block: true, reason: "declined" };
    }
  });
  pi.registerTool({
    name: "count",
    label: "count",
    description: "Counts aloud",
    parameters: Type.Object({ to: Type.Integer() }),
    async execute(_id, { to }, _signal, update, ctx) {
      for (let number = 1; number <= to; number++) update(said(`at ${number}`));
      return said(`counted to ${to}, idle=${ctx.isIdle()}`);
    },
  });
  pi.registerTool({
    name: "stall",
    label: "stall",
    description: "Waits to be aborted",
    parameters: Type.Object({}),
    async execute(_id, _input, signal, update, ctx) {
      update(said("waiting"));
      await sleep(600_000, undefined, { signal }).catch(() => ctx.ui.notify("tidied up"));
      return said("stopped");
    },
  });
  pi.registerTool({
    name: "linger",
    label: "linger",
    description: "Ignores an abort",
    parameters: Type.Object({}),
    async execute(_id, _input, _signal, update) {
      update(said("waiting"));
      return sleep(600_000, said("late"));
    },
  });

  command("order", async (_, { ui }) => {
    const drink = await ui.select("Which drink?", ["tea", "coffee"]);
    ui.notify(drink ? `${drink} for ${(await ui.input("For whom?")) ?? "nobody"}` : "nothing");
  });
  command("save", (text) => writeFileSync("saved.txt", text));
  command("read", (path, ctx) => {
    try {
      ctx.ui.notify(readFileSync(path, "utf8").trimEnd());
    } catch (error) {
      ctx.ui.notify({ ENOENT: "no such file", EACCES: "denied" }[error.code] ?? error.code);
    }
  });
  command("leave", async (how, ctx) => {
    await ctx.newSession();
    try {
      pi.appendEntry("late");
    } catch (error) {
      if (how === "aloud") throw new Error(`stale after ${error.refusal.val.endedBy}`);
    }
  });
  command("late", (_, ctx) => {
    const late = ctx.sessionManager.getBranch().filter((entry) => entry.customType === "late");
    ctx.ui.notify(`${late.length} late`);
  });
  command("crash", () => process.exit(1));

  let wake: ((prompt: string) => void) | undefined;
  let alarm: Promise<number> | undefined;
  pi.on("before_agent_start", ({ prompt }) => wake?.(prompt));
  command("prompt", async (text, ctx) => {
    pi.sendUserMessage(text);
    await ctx.waitForIdle();
    ctx.ui.notify("idle again");
  });
  command("sleep", async (text, ctx) => {
    const woken = new Promise((resolve) => {
      wake = resolve;
    });
    pi.sendUserMessage(text);
    ctx.ui.notify(`woken by ${await woken}`);
  });
  command("wind", () => {
    alarm = sleep(20, 20);
  });
  command("alarm", async (_, ctx) => ctx.ui.notify(`rang after ${await alarm} ms`));
}
