// The parts of `pi` and `ctx` that Pi's examples leave out. Pi's own run says what is right.

import { complete, StringEnum } from "@mariozechner/pi-ai";
import { truncateHead } from "@mariozechner/pi-coding-agent";
import { visibleWidth } from "@mariozechner/pi-tui";
import { Type } from "@sinclair/typebox";

const text = (value) => ({ content: [{ type: "text", text: value }], details: {} });

function editsInPlace(pi) {
  pi.on("tool_call", (event) => {
    if (event.toolName === "bash") event.input.command += " edited";
  });
  pi.on("context", (event) => {
    for (const part of event.messages.at(-1).content) {
      if (part.text === "Say secret.") part.text = "Say nothing.";
    }
  });
  pi.on("before_provider_headers", (event) => {
    event.headers["x-extension"] = "edited";
  });
}

function tools(pi) {
  pi.registerTool({
    name: "steps",
    label: "Steps",
    description: "Reports progress",
    parameters: Type.Object({ pace: StringEnum(["slow", "fast"]) }),
    prepareArguments: (given) => (given.speed ? { pace: given.speed } : given),
    async execute(_id, { pace }, _signal, onUpdate) {
      onUpdate(text("one"));
      await new Promise((resolve) => setTimeout(resolve, 1));
      onUpdate(text("two"));
      return text(`went ${pace}`);
    },
  });
  pi.registerTool({
    name: "forever",
    label: "Forever",
    description: "Runs until it is aborted",
    parameters: Type.Object({}),
    execute: (_id, _input, signal, onUpdate) =>
      new Promise((resolve) => {
        signal.addEventListener("abort", () => resolve(text(`heard ${signal.reason.name}`)));
        onUpdate(text("waiting for ever"));
      }),
  });
  pi.registerTool({
    name: "nested",
    label: "Nested",
    description: "Calls another tool",
    parameters: Type.Object({}),
    async execute(_id, _input, _signal, _onUpdate, ctx) {
      const { result } = await ctx.executeTool("bash", { command: "echo inner" });
      throw new Error(`nested said ${result.content[0].text}`);
    },
  });
}

function commands(pi) {
  const command = (name, handler) => pi.registerCommand(name, { description: name, handler });
  const show = (ctx, value) => ctx.ui.notify(JSON.stringify(value));

  command("getters", async (_args, ctx) => {
    pi.appendEntry("note", { kept: true });
    const { cwd, mode, hasUI, model, thinkingLevel, signal, sessionManager } = { ...ctx };
    show(ctx, [cwd, mode, hasUI, model.id, thinkingLevel, signal, ctx.isIdle(), ctx.hasPendingMessages()]);
    show(ctx, [sessionManager.getLeafEntry().data, sessionManager.getBranch().map(({ type }) => type)]);
    show(ctx, [pi.getActiveTools(), pi.getFlag("colour"), pi.getFlag("unknown")]);
    show(ctx, [await ctx.ui.custom(() => ({})), ctx.ui.getEditorText(), ctx.ui.getAllThemes()]);
  });
  command("modules", async (_args, ctx) => {
    show(ctx, [truncateHead("a\nb\nc", { maxLines: 2 }).content, visibleWidth("日本")]);
  });
  command("bus", async (_args, ctx) => {
    const sent = { heard: 0 };
    const stop = pi.events.on("tally", (data) => data.heard++);
    pi.events.emit("tally", sent);
    stop();
    pi.events.emit("tally", sent);
    show(ctx, sent);
  });
  command("ask", async (_args, ctx) => {
    const messages = [{ role: "user", content: [{ type: "text", text: "Aside." }], timestamp: 0 }];
    const answer = await ctx.modelRegistry.complete(ctx.modelRegistry.find("scripted", "second"), {
      messages,
    });
    const { apiKey } = await ctx.modelRegistry.getApiKeyAndHeaders(ctx.model);
    const again = await complete(ctx.model, { messages }, { apiKey });
    show(ctx, [answer.content, answer.stopReason, again.content]);
  });
  command("late", async () => {
    const stop = pi.on("agent_start", (_event, ctx) => {
      ctx.ui.notify("heard once");
      stop();
    });
  });
  command("move", async (_args, ctx) => {
    const before = ctx.sessionManager.getSessionId();
    await ctx.newSession({
      async withSession(next) {
        await next.sendUserMessage("First words.");
        show(next, ["moved", next.sessionManager.getSessionId() !== before, next.isIdle()]);
      },
    });
  });
}

export default function (pi) {
  pi.registerFlag("colour", { type: "string", default: "red" });
  editsInPlace(pi);
  tools(pi);
  commands(pi);
}
