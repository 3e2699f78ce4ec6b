// A model's answer on its way between the agent and an extension. Each of Pi's events carries the whole
// message so far, so only what is new is sent. The bridge has a generated copy of this file.

import type { AssistantMessage, AssistantMessageEvent } from "@earendil-works/pi-ai";

type Part = AssistantMessage["content"][number];

export interface Delta {
  type: AssistantMessageEvent["type"];
  contentIndex?: number;
  delta?: string;
  part?: Part;
  message?: AssistantMessage;
}

export function toDelta(event: AssistantMessageEvent): Delta {
  const { type } = event;
  if (type === "start") return { type, message: { ...event.partial, content: [] } };
  if (type === "done") return { type, message: event.message };
  if (type === "error") return { type, message: event.error };
  const { contentIndex } = event;
  if ("delta" in event) return { type, contentIndex, delta: event.delta };
  // The message may have grown since the event was made.
  const part = event.partial.content[contentIndex];
  if (type === "toolcall_end") return { type, contentIndex, part: event.toolCall };
  if (part.type === "toolCall") return { type, contentIndex, part: { ...part, arguments: {} } };
  const text = "content" in event ? event.content : "";
  return { type, contentIndex, part: { ...part, [part.type]: text } };
}

/** The answer of a model that could not give one. */
export function failedMessage(
  model: { api?: string; provider: string; id: string },
  errorMessage: string,
  isAborted: boolean,
): AssistantMessage {
  const nothing = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  return {
    role: "assistant",
    content: [],
    api: model.api ?? "",
    provider: model.provider,
    model: model.id,
    usage: { ...nothing, totalTokens: 0, cost: { ...nothing, total: 0 } },
    stopReason: isAborted ? "aborted" : "error",
    errorMessage,
    timestamp: Date.now(),
  };
}

/** Makes Pi's events from deltas. */
export class Rebuilder {
  readonly #parseArguments: (json: string) => object;
  /** The JSON so far of each tool call's arguments. */
  readonly #arguments = new Map<number, string>();
  #partial: AssistantMessage | undefined;

  constructor(parseArguments: (json: string) => object) {
    this.#parseArguments = parseArguments;
  }

  /** Throws if the delta does not fit those before it. */
  next({ type, contentIndex = -1, delta, part, message }: Delta): AssistantMessageEvent {
    if (message && type === "start") {
      this.#partial = message;
      return { type, partial: message };
    }
    if (message && type === "done") return { type, reason: message.stopReason as "stop", message };
    if (message && type === "error") return { type, reason: message.stopReason as "error", error: message };
    const partial = this.#partial;
    const [kind, step] = type.replace("toolcall", "toolCall").split("_");
    const current = step === "delta" ? partial?.content[contentIndex] : part;
    const isInRange = partial && contentIndex >= 0 && contentIndex <= partial.content.length;
    if (!isInRange || current?.type !== kind) throw new Error(`the model's \`${type}\` is out of order`);
    partial.content[contentIndex] = current;
    const event = { type, contentIndex, partial };
    if (step === "start") return event as AssistantMessageEvent;
    if (step === "delta") {
      this.#append(contentIndex, current, delta ?? "");
      return { ...event, delta } as AssistantMessageEvent;
    }
    if (current.type === "toolCall") return { ...event, type: "toolcall_end", toolCall: current };
    return { ...event, content: Reflect.get(current, kind) } as AssistantMessageEvent;
  }

  /** Ends the answer early, keeping what has been written. */
  fail(failed: AssistantMessage): AssistantMessageEvent {
    const error = { ...failed, content: this.#partial?.content ?? [] };
    return { type: "error", reason: error.stopReason as "error", error };
  }

  #append(index: number, part: Part, delta: string): void {
    if (part.type === "text") part.text += delta;
    else if (part.type === "thinking") part.thinking += delta;
    else if (part.type === "toolCall") {
      const json = (this.#arguments.get(index) ?? "") + delta;
      this.#arguments.set(index, json);
      // Parsing at each delta would take quadratic time, and most readers never look.
      Object.defineProperty(part, "arguments", {
        get: () => this.#parseArguments(json),
        enumerable: true,
        configurable: true,
      });
    }
  }
}
