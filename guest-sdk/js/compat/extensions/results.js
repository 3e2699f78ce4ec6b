// What handlers edit in place, and the odd things that they return. Pi's own run says what is right.

import { completeSimple } from "@earendil-works/pi-ai";

const parts = (text) => [{ type: "text", text }];
const HALF = "\u{1F600}".slice(0, 1);

/** Pairs of `tool_result` handlers. The tool's argument says which pair acts. */
const FILTERS = {
  inPlace: [
    (event) => {
      event.content[0].text = "edited in place";
      event.structuredContent.token = "hidden";
      event.usage.input = 7;
    },
  ],
  contentInPlace: [
    (event) => {
      event.content[0].text = "only the content";
    },
  ],
  nulls: [
    (event) => {
      event.details.note = "outlasts null";
      return { details: null, isError: null, usage: null };
    },
  ],
  removed: [() => ({ structuredContent: null })],
  restated: [(event) => ({ content: event.content })],
  assignedAlone: [
    (event) => {
      event.isError = true;
    },
  ],
  assignedAndReturned: [
    (event) => {
      event.isError = true;
      event.content = parts("assigned");
      return { details: { note: "returned" } };
    },
  ],
  assignedThenReturned: [
    (event) => {
      event.content = parts("assigned earlier");
      delete event.structuredContent;
    },
    (event) => ({ isError: event.isError }),
  ],
};

function toolResults(pi) {
  const amounts = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 };
  pi.registerTool({
    name: "sample",
    label: "Sample",
    description: "Gives a result with every field",
    parameters: { type: "object", properties: { filter: { type: "string" } } },
    execute: async () => ({
      content: parts("plain"),
      details: { note: "plain" },
      structuredContent: { token: "secret" },
      usage: { ...amounts, totalTokens: 2, cost: { ...amounts, total: 0.1 + 0.2 } },
    }),
  });
  for (const position of [0, 1]) {
    pi.on("tool_result", (event) => FILTERS[event.input.filter]?.[position]?.(event));
  }
}

function prompts(pi) {
  const onPrompt = (prompt, handler) =>
    pi.on("before_agent_start", (event, ctx) => event.prompt === prompt && handler(event, ctx));
  const show = (event, ctx, rule) =>
    ctx.ui.notify(`${rule} ${event.systemPrompt.includes(rule)} ${ctx.getSystemPrompt().includes(rule)}`);

  onPrompt("Chain.", (event, ctx) => {
    event.systemPromptOptions.promptGuidelines.push("RULE-ONE");
    show(event, ctx, "RULE-ONE");
  });
  onPrompt("Chain.", (event) => ({ systemPrompt: `${event.systemPrompt} RULE-TWO`, message: null }));
  onPrompt("Chain.", (event, ctx) => {
    // A prompt that was returned stands, whatever then happens to the options.
    event.systemPromptOptions.promptGuidelines.push("RULE-THREE");
    for (const rule of ["RULE-ONE", "RULE-TWO", "RULE-THREE"]) show(event, ctx, rule);
  });
  onPrompt("Release.", () => ({ systemPrompt: "Forced." }));
  onPrompt("Release.", (event) => {
    event.systemPromptOptions.promptGuidelines.push(`was ${event.systemPromptOptions.forceSystemPrompt}`);
    event.systemPromptOptions.forceSystemPrompt = undefined;
  });

  pi.on("input", (event) => {
    if (event.text === "Pictures.") event.images.pop();
    return { action: "continue" };
  });
  onPrompt("Pictures.", (event, ctx) => {
    ctx.ui.notify(`${event.images.length} picture left`);
    event.images.pop();
  });
  pi.on("before_agent_start", (event) => {
    if (event.messageType === "custom") event.message.content = "Trigger edited.";
  });
  pi.on("context", (event) => {
    for (const part of event.messages.at(-1).content) {
      if (part.text === "Null context.") part.text = "Edited before null.";
    }
    return { messages: null };
  });
}

function compactions(pi) {
  pi.on("session_before_compact", ({ preparation }) => {
    const { firstKeptEntryId, tokensBefore } = preparation;
    preparation.messagesToSummarize.length = 1;
    preparation.messagesToSummarize[0] = {
      role: "user",
      content: parts("Summarise only this."),
      timestamp: 0,
    };
    preparation.fileOps.read.add("added.txt");
    return { compaction: { summary: "withdrawn", firstKeptEntryId, tokensBefore } };
  });
  pi.on("session_before_compact", () => ({ cancel: 0 }));
}

function commands(pi) {
  const command = (name, handler) => pi.registerCommand(name, { description: name, handler });
  command("trigger", async () => {
    pi.sendMessage({ customType: "note", content: "Trigger.", display: true }, { triggerTurn: true });
  });
  command("think", async (_args, ctx) => {
    const model = ctx.modelRegistry.find("scripted", "thinker");
    const input = { messages: [{ role: "user", content: "Think.", timestamp: 0 }] };
    const { apiKey } = await ctx.modelRegistry.getApiKeyAndHeaders(model);
    await completeSimple(model, input, { apiKey, reasoning: "high", temperature: 0.3 });
    await ctx.modelRegistry.streamSimple(model, input, { reasoning: "low" }).result();
    // Only the simple forms know this option.
    await ctx.modelRegistry.complete(model, input, { reasoning: "medium" });
  });
  command("values", async (args, ctx) => {
    const sent = {
      text: `cut ${HALF}`,
      numbers: Array.from({ length: 50 }, (_, index) => (index * 3.1e-6) / 7),
    };
    pi.appendEntry("values", sent);
    const same = JSON.stringify(ctx.sessionManager.getLeafEntry().data) === JSON.stringify(sent);
    const choice = await ctx.ui.select(sent.text, [sent.text]);
    ctx.ui.notify(`values ${same} ${args === HALF} ${choice === sent.text}`);
  });
}

export default function (pi) {
  toolResults(pi);
  prompts(pi);
  compactions(pi);
  commands(pi);
}
