// Carries one of Pi's events to the extensions, and their answer back.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { CarrelError, hasKind } from "../error.ts";
import type { Session } from "../session.ts";
import { blocked, withheld } from "../turn.ts";
import type { Fields } from "../types.ts";
import type { Binding } from "./binding.ts";
import { errorOf } from "./reports.ts";
import { answerOf, payloadOf } from "./shapes.ts";

export type PiEvent = Fields & { type: string };

/** An extension's `session_start` or `session_shutdown` may cause these, so they never wait for either. */
const PASSING = new Set(["model_select", "thinking_level_select", "ui_prompt_start", "ui_prompt_end"]);
/** These may come during a run, and are no part of it, so its abort leaves them alone. */
const BESIDE_RUN = new Set([
  ...PASSING,
  "input",
  "user_bash",
  "session_before_switch",
  "session_before_fork",
]);
/** A throw from these counts as a verdict. */
const GUARDS = new Set(["tool_call", "tool_result", "user_bash"]);
/** Before these, Carrel is brought up to date. */
const OPENING = new Set(["input", "agent_start"]);

export async function forward(binding: Binding, event: PiEvent, context: ExtensionContext): Promise<unknown> {
  const signal = signalOf(event, context);
  try {
    return await unlessAborted(deliver(binding, event, context, signal), signal);
  } catch (error) {
    return failed(binding, event.type, error);
  }
}

async function deliver(
  from: Binding,
  event: PiEvent,
  context: ExtensionContext,
  signal?: AbortSignal,
): Promise<unknown> {
  const { type } = event;
  const session = PASSING.has(type) ? from.running : await from.enter(context);
  const binding = from.link.binding;
  if (!session || !binding) return undefined;
  if (OPENING.has(type)) binding.refresh();
  let answer: unknown;
  try {
    if (session.isSubscribed(type)) answer = await ask(binding, session, event, context, signal);
  } finally {
    if (type === "message_end")
      await binding.tools.prepare(session, (answer as Fields | undefined)?.message ?? event.message, signal);
  }
  return answer;
}

async function ask(
  binding: Binding,
  session: Session,
  event: PiEvent,
  context: ExtensionContext,
  signal?: AbortSignal,
): Promise<unknown> {
  const { type } = event;
  const { reports } = binding.link;
  const wantsContent = session.registrations.events.some((each) => each.event === type && each.content);
  const failures = reports.collect(type);
  const showsPrompt = type === "before_agent_start" && !binding.promptContext;
  if (showsPrompt) binding.promptContext = context;
  try {
    const { result } = await session.emit(type, wantsContent ? payloadOf(event) : {}, { signal });
    if (result !== null) return answerOf(event, result as Fields, { binding, session, context });
    // Pi reports what a handler throws under the event's own name, so that way is used if it is free.
    const failure = GUARDS.has(type) ? undefined : failures.list.shift();
    if (failure) throw errorOf(failure);
    return undefined;
  } finally {
    if (showsPrompt) binding.promptContext = undefined;
    failures.end();
  }
}

/** The answer when the extensions could not give theirs. */
function failed({ link }: Binding, type: string, error: unknown): unknown {
  if (type === "tool_call") return blocked(error);
  if (type === "tool_result" && mayFilter(link.session)) return withheld(error);
  if (type === "user_bash") throw error;
  const isExpected = error === link.failure || hasKind(error, "cancelled", "disposed");
  if (!isExpected) throw error;
  return undefined;
}

function mayFilter(session: Session | undefined): boolean {
  const edits = (name: string): boolean =>
    session?.extensions
      .find((each) => each.name === name)
      ?.capabilities.some((each) => each.name === "context.edit") ?? true;
  return (
    session?.registrations.events.some(
      ({ event, extension }) => event === "tool_result" && edits(extension),
    ) ?? true
  );
}

/** An event that follows an abort is delivered whole, so that the run can end in order. */
function signalOf(event: PiEvent, context: ExtensionContext): AbortSignal | undefined {
  if (BESIDE_RUN.has(event.type)) return undefined;
  try {
    const signal = (event.signal as AbortSignal | undefined) ?? context.signal;
    return signal?.aborted && event.type !== "tool_call" ? undefined : signal;
  } catch {
    // The context is stale, and the binding decides what that means.
    return undefined;
  }
}

/** The work may be waiting for a session or a server to start, which no request's signal reaches. */
function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const onAbort = (): void => reject(new CarrelError("cancelled", "aborted"));
    signal.addEventListener("abort", onAbort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", onAbort));
  });
}
