// The kinds of work that extensions do in each turn. `WORK` chooses one.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

type Part = { type: string; text?: string };

const KEY = /SECRET|sk-[A-Za-z0-9]{20,}/g;
const byText = (text: string): string => text.replaceAll("SECRET", "hidden");
const byPattern = (text: string): string => text.replace(KEY, "hidden");

export default function (pi: ExtensionAPI): void {
  let count = 0;
  pi.registerCommand("count", { handler: async (_, ctx) => ctx.ui.notify(`counted ${count}`) });

  const redact = (content: unknown, hide: (text: string) => string): void => {
    if (!Array.isArray(content)) return;
    for (const part of content as Part[]) if (part.text) part.text = hide(part.text);
    count++;
  };
  const redactor = (hide: (text: string) => string): unknown =>
    pi.on("context", ({ messages }) => {
      for (const message of messages) redact("content" in message && message.content, hide);
      return { messages };
    });

  const works: Record<string, () => unknown> = {
    gate: () =>
      pi.on("tool_call", ({ input }) => {
        count++;
        return JSON.stringify(input).includes("rm -rf") ? { block: true } : undefined;
      }),
    observer: () =>
      pi.on("turn_end", ({ message }) => {
        if (message.role === "assistant") count += message.usage.output;
      }),
    scan: () =>
      pi.on("turn_start", (_, { sessionManager }) => {
        const branch = sessionManager.getBranch();
        count = branch.filter((entry) => entry.type === "custom" && entry.customType === "note").length;
      }),
    filter: () =>
      pi.on("context", ({ messages }) => {
        const kept = messages.filter((message) => message.role !== "custom");
        count += messages.length - kept.length;
        return { messages: kept };
      }),
    redactor: () => redactor(byText),
    regexp: () => redactor(byPattern),
    result: () =>
      pi.on("tool_result", ({ content }) => {
        redact(content, byText);
        return { content };
      }),
    stream: () =>
      pi.on("message_update", ({ assistantMessageEvent: event }) => {
        if (event.type === "text_delta") count += event.delta.length;
      }),
  };
  works[process.env.WORK ?? ""]();
}
