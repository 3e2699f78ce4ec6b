// The messages of a run, gathered from OpenCode's events, for `agent_end`.

import type { Fields } from "../types.ts";
import type { MessageInfo, Part, StoredMessage } from "./api.ts";
import { imageOf, textPart } from "./content.ts";
import { resultOfPart } from "./results.ts";

const ABORTED = "MessageAbortedError";
const STOP_REASONS: Record<string, string> = { "tool-calls": "toolUse", length: "length" };

export class Transcript {
  readonly #messages = new Map<string, { info: MessageInfo; parts: Map<string, Part> }>();

  addMessage(info: MessageInfo): void {
    this.#messages.set(info.id, { info, parts: this.#messages.get(info.id)?.parts ?? new Map() });
  }

  addPart(part: Part): void {
    this.#messages.get(part.messageID)?.parts.set(part.id, part);
  }

  /** Gives a copy of what has come since it was last taken. */
  take(): { messages: StoredMessage[]; aborted: boolean } {
    const all = [...this.#messages.values()].map(({ info, parts }) => ({ info, parts: [...parts.values()] }));
    this.#messages.clear();
    // OpenCode also updates old messages, to add summaries.
    const messages = structuredClone(all.filter(({ parts }) => parts.length > 0));
    return { messages, aborted: all.some(({ info }) => info.error?.name === ABORTED) };
  }
}

/** An assistant's message holds its tools' results, which in Pi are messages of their own. */
export function piMessagesOf({ info, parts }: StoredMessage): Fields[] {
  const timestamp = info.time.created;
  const content = parts.flatMap(piPartsOf);
  if (info.role === "user") return [{ role: "user", content, timestamp }];
  const results = parts
    .filter((part) => part.type === "tool")
    .map((part) => ({
      role: "toolResult",
      toolCallId: part.callID,
      toolName: part.tool,
      ...resultOfPart(part),
      timestamp,
    }));
  return [{ role: "assistant", content, ...answerFields(info), timestamp }, ...results];
}

function piPartsOf(part: Part): Fields[] {
  switch (part.type) {
    case "text":
      return [textPart(part.text)];
    case "reasoning":
      return [{ type: "thinking", thinking: part.text }];
    case "file":
      return part.mime.startsWith("image/") ? [imageOf(part)] : [];
    case "tool":
      return [{ type: "toolCall", id: part.callID, name: part.tool, arguments: part.state.input }];
    default:
      return [];
  }
}

function answerFields({ providerID, modelID, finish = "", error, tokens, cost }: MessageInfo): Fields {
  const failure = error && (error.name === ABORTED ? "aborted" : "error");
  const usage = tokens && {
    input: tokens.input,
    output: tokens.output,
    cacheRead: tokens.cache.read,
    cacheWrite: tokens.cache.write,
    totalTokens: tokens.input + tokens.output + tokens.cache.read + tokens.cache.write,
    cost: { total: cost },
  };
  const stopReason = failure ?? STOP_REASONS[finish] ?? "stop";
  return { provider: providerID, model: modelID, usage, stopReason, errorMessage: error?.data?.message };
}
