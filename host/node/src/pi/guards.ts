// What it takes to stop each event in Pi, when its guards cannot decide.
//
// Pi logs most handlers' errors and goes on, and has no way to cancel a request from a handler. So the
// run is aborted, which keeps the request from being sent. In case an abort does not reach it, as with a
// request that warms the cache, it is also emptied and made impossible to send.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { ENVELOPE } from "../generated/events.ts";
import { blocked, withheld } from "../turn.ts";
import type { Fields } from "../types.ts";
import type { Binding, View } from "./binding.ts";
import type { PiEvent } from "./events.ts";
import { isPiCommand } from "./shared.ts";

/** The host's own event. Pi only says afterwards that it has renamed. */
export const RENAME = "session_before_metadata_change";

const NOT_SENT = "nothing was sent to the model";

/** What the user is told of each. Pi itself shows what became of a tool call, a result and a shell command. */
const EFFECTS: Record<string, string | undefined> = {
  input: "the prompt was not sent",
  before_agent_start: NOT_SENT,
  context: NOT_SENT,
  context_with_system: NOT_SENT,
  before_provider_headers: NOT_SENT,
  before_provider_request: NOT_SENT,
  message_end: "a message was withheld, and the run was stopped",
  session_before_compact: "the compaction was cancelled",
  session_before_tree: "the move within the session was cancelled",
  session_before_switch: "the change of session was cancelled",
  session_before_fork: "the fork was cancelled",
};

/** What a run passes on its way to the model, once it has started. */
export const SENDING = new Set(["context", "context_with_system", "before_provider_request"]);
export const STOP_THE_RUN = new Set([
  ...SENDING,
  "before_agent_start",
  "before_provider_headers",
  "message_end",
]);
/** Handled whenever a run may be stopped: to know when the next one begins, and to empty this one's request. */
export const BACKSTOPS = ["before_agent_start", "context_with_system", "before_provider_request"];

/** Stops what the event announces, tells the user, and gives the handler's result. */
export function stop(from: Binding, event: PiEvent, context: ExtensionContext, cause: string): unknown {
  const { type } = event;
  if (STOP_THE_RUN.has(type)) from.stoppedBy = cause;
  try {
    // Where sessions share a loader, only the event's own context leads to the right run and user.
    const live = (from.current === from ? [context] : [context, from.current.view.context]).find(isLive);
    if (STOP_THE_RUN.has(type)) live?.abort();
    const effect = EFFECTS[type];
    if (effect) from.link.reports.stopped(type, `${effect}: ${cause}${rescue(live ?? from.view, event)}`);
  } catch (error) {
    // An embedder's callbacks run in there. Pi would take an error for leave to go on.
    process.emitWarning(error as Error);
  }
  return standIn(event, cause);
}

function isLive(context: ExtensionContext): boolean {
  try {
    return context.cwd !== undefined;
  } catch {
    return false;
  }
}

/** The handler's result that lets none of the event's content go on. */
export function standIn(event: PiEvent, cause: string): unknown {
  switch (event.type) {
    case "tool_call":
      return blocked(cause);
    case "tool_result":
      return withheld(cause);
    case "user_bash":
      // The one event whose error Pi takes for a refusal. A result would be stored with the command.
      throw new Error(blocked(cause).reason);
    case "input":
      return { action: "handled" };
    case "before_agent_start":
      return undefined;
    case "context":
      return { messages: [] };
    case "context_with_system":
      return { messages: [{ role: "system", content: "", timestamp: Date.now() }] };
    case "before_provider_headers": {
      const headers = event.headers as Fields;
      for (const name of Object.keys(headers)) delete headers[name];
      // No HTTP client sends a header with this in it.
      headers["x-stopped-by-carrel"] = "\0";
      return undefined;
    }
    case "before_provider_request":
      return {
        toJSON(): never {
          throw new Error(`Carrel stopped the request: ${cause}`);
        },
      };
    case "message_end":
      return { message: withheldMessage(event.message as Fields, cause) };
    default:
      return { cancel: true };
  }
}

function withheldMessage(message: Fields, cause: string): Fields {
  const text = `The message was withheld: ${cause}`;
  const kept = Object.fromEntries(Object.entries(message).filter(([field]) => ENVELOPE.includes(field)));
  // With no sections, Pi states its system prompt again at the next request.
  if (message.role === "system") return { ...kept, content: "" };
  const plain = { ...kept, content: [{ type: "text", text }] };
  if (message.role === "toolResult") return { ...plain, isError: true };
  return message.role === "assistant" ? { ...plain, stopReason: "aborted", errorMessage: text } : plain;
}

/** Gives the user back a prompt that Pi will not store, and says so. */
function rescue({ ui, hasUI, mode }: Pick<View, "ui" | "hasUI" | "mode">, event: PiEvent): string {
  const prompt = promptOf(event);
  if (!prompt) return "";
  // With `-p`, Pi's own command takes a prompt that was handled for one that succeeded.
  if (!hasUI && isPiCommand()) process.exitCode = 1;
  if (!hasUI || !ui.setEditorText) return "";
  const draft = mode === "tui" ? ui.getEditorText() : "";
  ui.setEditorText(draft ? `${prompt.text}\n\n${draft}` : prompt.text);
  return `\nIts text is back in the editor${prompt.hasImages ? ", without its images" : ""}.`;
}

function promptOf(event: PiEvent): { text: string; hasImages: boolean } | undefined {
  if (event.type === "input" && event.source !== "extension")
    return { text: event.text as string, hasImages: Array.isArray(event.images) && event.images.length > 0 };
  const message = event.message as { role: string; content: string | Fields[] } | undefined;
  if (event.type !== "message_end" || message?.role !== "user") return undefined;
  if (typeof message.content === "string") return { text: message.content, hasImages: false };
  const texts = message.content.filter(({ type }) => type === "text").map(({ text }) => text);
  return { text: texts.join("\n"), hasImages: texts.length < message.content.length };
}
