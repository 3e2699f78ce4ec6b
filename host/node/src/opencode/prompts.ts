// Takes a prompt through `input` and `before_agent_start`.
//
// OpenCode builds the system prompt only for a request, after it has fixed that request's messages. So
// `before_agent_start` runs at a prompt's first request, and a message that it adds goes in the system
// prompt of that one request. In later ones it follows the prompt.

import { isDeepStrictEqual } from "node:util";
import type { Session } from "../session.ts";
import type { Fields } from "../types.ts";
import type { FilePart, MessageInfo, Part, Place, StoredMessage, SubtaskPart, TextPart } from "./api.ts";
import type { Calls } from "./calls.ts";
import { filesOf, imageOf, newPartId, textOf, textPart } from "./content.ts";
import { reviewMentions } from "./mentions.ts";

interface InputResult {
  action?: string;
  text?: string;
  images?: Fields[];
}

interface StartResult {
  systemPrompt?: string;
  systemPromptOptions?: Fields;
  messages?: { content: string | Fields[] }[];
  images?: Fields[];
}

/** The prompts of one of OpenCode's sessions. */
interface State {
  /** Those that `before_agent_start` has yet to see. */
  waiting: { id: string; prompt: string; images: Fields[] }[];
  /** What stands in place of OpenCode's, until the next prompt. */
  systemPrompt?: string | undefined;
  /** The texts that extensions have added, each with the id of its prompt. */
  added: { id: string; text: string; isInHistory: boolean }[];
}

export class Prompts {
  readonly #session: Session;
  readonly #calls: Calls;
  readonly #states = new Map<string, State>();

  constructor(session: Session, calls: Calls) {
    this.#session = session;
    this.#calls = calls;
  }

  /** Edits `parts` in place, or throws if the prompt must not be sent. */
  async receive({ id, sessionID }: MessageInfo, parts: Part[], source: string): Promise<void> {
    await reviewMentions(parts, this.#calls);
    const { result, stopped } = await this.#session.emit("input", { ...inputOf(parts), source });
    if (stopped) throw new Error(stopped);
    const { action, text, images } = (result ?? {}) as InputResult;
    if (action === "handled") throw new Error("an extension has handled the prompt");
    const given = inputOf(parts);
    const place = { sessionID, messageID: id };
    if (text !== undefined && text !== given.text) replaceText(parts, text, place);
    if (images && !isDeepStrictEqual(images, given.images)) {
      remove(parts, parts.filter(isImage));
      parts.push(...filesOf(images, place));
    }
    const edited = inputOf(parts);
    this.#stateOf(sessionID).waiting.push({ id, prompt: edited.text, images: edited.images });
  }

  /** Edits `system` in place, or throws if the request must not be sent. */
  async start(sessionID: string, system: string[]): Promise<void> {
    const state = this.#stateOf(sessionID);
    for (const { id, prompt, images } of [...state.waiting]) {
      const payload = { prompt, images, systemPrompt: system.join("\n") };
      const { result, stopped } = await this.#session.emit("before_agent_start", payload);
      if (stopped) throw new Error(stopped);
      const edits = (result ?? {}) as StartResult;
      const texts = addedTexts(edits, images);
      state.systemPrompt = edits.systemPrompt;
      state.added.push(...texts.map((text) => ({ id, text, isInHistory: false })));
      state.waiting.shift();
    }
    if (state.systemPrompt !== undefined) system.splice(0, system.length, state.systemPrompt);
    system.push(...state.added.filter(({ isInHistory }) => !isInHistory).map(({ text }) => text));
  }

  isWaiting({ id, sessionID }: MessageInfo): boolean {
    return this.#stateOf(sessionID).waiting.some((prompt) => prompt.id === id);
  }

  /** Puts the messages that extensions have added into a copy of the history. */
  addTo(sessionID: string, messages: StoredMessage[]): void {
    for (const added of this.#stateOf(sessionID).added) {
      const { id: messageID, text } = added;
      const prompt = messages.find(({ info }) => info.id === messageID);
      prompt?.parts.push({ type: "text", id: newPartId(), sessionID, messageID, text, synthetic: true });
      added.isInHistory = true;
    }
  }

  #stateOf(sessionID: string): State {
    const state = this.#states.get(sessionID) ?? { waiting: [], added: [] };
    this.#states.set(sessionID, state);
    return state;
  }
}

function inputOf(parts: Part[]): { text: string; images: Fields[] } {
  const texts = parts.filter(isTyped).map((part) => (part.type === "subtask" ? part.prompt : part.text));
  return { text: texts.join("\n"), images: parts.filter(isImage).map(imageOf) };
}

function replaceText(parts: Part[], text: string, place: Place): void {
  const [first, ...rest] = parts.filter(isTyped);
  if (!first) parts.push({ type: "text", id: newPartId(), ...place, text });
  else if (first.type === "subtask") first.prompt = text;
  else first.text = text;
  remove(parts, rest);
}

/** It throws for an edit that cannot be carried out, which may be what keeps something from the model. */
function addedTexts(edits: StartResult, images: Fields[]): string[] {
  const contents = (edits.messages ?? []).map(({ content }) =>
    typeof content === "string" ? [textPart(content)] : content,
  );
  const changesImages = edits.images && !isDeepStrictEqual(edits.images, images);
  if (changesImages || contents.flat().some(({ type }) => type !== "text"))
    throw new Error("`before_agent_start` cannot change images in OpenCode; use the `input` event for that");
  const { forceSystemPrompt: _, ...options } = edits.systemPromptOptions ?? {};
  if (Object.keys(options).length > 0)
    throw new Error("OpenCode has no `systemPromptOptions`; return `systemPrompt` from `before_agent_start`");
  return contents.map(textOf);
}

function isTyped(part: Part): part is TextPart | SubtaskPart {
  return part.type === "subtask" || (part.type === "text" && !part.synthetic);
}

function isImage(part: Part): part is FilePart {
  return part.type === "file" && part.mime.startsWith("image/");
}

function remove(parts: Part[], unwanted: Part[]): void {
  for (const part of unwanted) parts.splice(parts.indexOf(part), 1);
}
