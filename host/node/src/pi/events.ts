// Carries one of Pi's events to the extensions, and their answer back.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { CarrelError, hasKind, messageOf } from "../error.ts";
import type { Session } from "../session.ts";
import type { Failure, Fields } from "../types.ts";
import type { Binding } from "./binding.ts";
import { SENDING, standIn, stop } from "./guards.ts";
import { errorOf } from "./reports.ts";
import { answerOf, gate, payloadOf } from "./shapes.ts";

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
/** The host's stand-in for these is what Pi takes, and an error would count as a verdict. */
const VERDICTS = new Set(["tool_call", "tool_result", "user_bash"]);
/** Before these, Carrel is brought up to date. */
const OPENING = new Set(["input", "agent_start"]);
/** What the user asks for, besides a prompt. */
const REQUESTED = new Set([
  "user_bash",
  "session_before_switch",
  "session_before_fork",
  "session_before_tree",
]);
/** Their content is lost if their guards are cut off, so an abort gives those some time. */
const FINISHED = new Set(["message_end", "tool_result"]);
const FINISHING_MS = 5000;

interface Delivery {
  /** The binding whose handler Pi has called. */
  from: Binding;
  event: PiEvent;
  context: ExtensionContext;
  signal: AbortSignal | undefined;
}

interface Answer {
  result?: unknown;
  /** Why the event must not go on. */
  stopped?: string | undefined;
  /** Of a handler that is no guard. */
  failure?: Failure | undefined;
}

export async function forward(from: Binding, event: PiEvent, context: ExtensionContext): Promise<unknown> {
  const { type } = event;
  if (type === "before_agent_start") from.stoppedBy = undefined;
  if (from.stoppedBy && SENDING.has(type)) return standIn(event, from.stoppedBy);
  if (REQUESTED.has(type) || (type === "input" && event.source !== "extension")) from.link.recovering.rearm();
  if (type === "input" && event.source !== "extension") from.link.models.renewBudgets();
  const { signal, release } = cancellation(event, context);
  const delivery = { from, event, context, signal };
  let answer: Answer;
  try {
    answer = await unlessAborted(decide(delivery), signal);
  } catch (error) {
    return failed(delivery, error);
  } finally {
    release();
  }
  if (answer.stopped) return stop(from, event, context, answer.stopped);
  // Pi reports what a handler throws under the event's own name, so that way is used if it is free.
  if (answer.failure) throw errorOf(answer.failure);
  return answer.result;
}

/** Delivers the event, and once more if Carrel fails and the user says to try again. */
async function decide(delivery: Delivery): Promise<Answer> {
  const { from, event, signal } = delivery;
  try {
    return await deliver(delivery);
  } catch (error) {
    if (isOver(error) || !from.current.mirror.isGuarded(event.type)) throw error;
    const recovery = await from.link.recovering.mend(error, signal);
    if (!recovery) throw error;
    return recovery === "retry" ? deliver(delivery) : {};
  }
}

async function deliver(delivery: Delivery): Promise<Answer> {
  const { from, event, context, signal } = delivery;
  const { type } = event;
  const session = PASSING.has(type) ? from.running : await from.enter(context);
  if (!session) return {};
  const binding = from.current;
  if (OPENING.has(type)) binding.refresh();
  if (binding.mirror.isGuarded(type)) {
    await session.reopen();
    const stopped = await binding.link.recovering.clear(type, signal);
    if (stopped) return { stopped };
  }
  let answer: Answer = {};
  try {
    if (session.isSubscribed(type)) answer = await ask(binding, session, delivery);
  } finally {
    if (type === "message_end" && !answer.stopped) {
      const message = (answer.result as Fields | undefined)?.message ?? event.message;
      await binding.tools.prepare(session, message, signal);
    }
  }
  return answer;
}

async function ask(
  binding: Binding,
  session: Session,
  { event, context, signal }: Delivery,
): Promise<Answer> {
  const { type } = event;
  const wantsContent = session.registrations.events.some((each) => each.event === type && each.content);
  const failures = binding.link.reports.collect(type);
  const beginsRun = type === "before_agent_start" && !binding.starting;
  if (beginsRun) binding.starting = { event, context };
  // Pi's start ends only with this event.
  const endsStart = type === "resources_discover";
  if (endsStart) binding.isStarting = true;
  try {
    if (type === "tool_call" && wantsContent) return { result: await gate(session, event, { signal }) };
    // Pi makes the payloads of these for the handlers alone, and takes their results as they are.
    const options = { signal, reusePayload: SENDING.has(type) };
    const { result, stopped } = await session.emit(type, wantsContent ? payloadOf(event) : {}, options);
    if (stopped && !VERDICTS.has(type)) return { stopped };
    if (result !== null) return { result: answerOf(event, result as Fields, { binding, session, context }) };
    return VERDICTS.has(type) ? {} : { failure: failures.list.shift() };
  } finally {
    if (beginsRun) binding.starting = undefined;
    if (endsStart) binding.isStarting = false;
    failures.end();
  }
}

/** Whether the event's run or session ended before the extensions had answered. */
function isOver(error: unknown): boolean {
  return hasKind(error, "aborted", "cancelled", "disposed", "stale");
}

/** The handler's result when the extensions could not give theirs. */
function failed({ from, event, context }: Delivery, error: unknown): unknown {
  const { type } = event;
  const { mirror, link } = from.current;
  // A prompt in a session that Pi is leaving would be lost with it, guarded or not.
  if (type === "input" && hasKind(error, "disposed", "stale"))
    return stop(from, event, context, error.message);
  if (!mirror.isGuarded(type)) {
    if (isOver(error) || error === link.failure || VERDICTS.has(type)) return undefined;
    throw error;
  }
  // Whoever aborted or disposed knows of it already.
  const isKnown = hasKind(error, "cancelled") || (isOver(error) && from.current.isAbandoned);
  if (isKnown && type !== "message_end") return standIn(event, messageOf(error));
  return stop(from, event, context, messageOf(error));
}

/** An event that follows an abort is delivered whole, so that the run can end in order. */
function cancellation(event: PiEvent, context: ExtensionContext): { signal?: AbortSignal; release(): void } {
  const signal = signalOf(event, context);
  if (!signal || (signal.aborted && event.type !== "tool_call")) return { release() {} };
  if (!FINISHED.has(event.type)) return { signal, release() {} };
  const late = new AbortController();
  const onAbort = (): void => void setTimeout(() => late.abort(), FINISHING_MS).unref();
  signal.addEventListener("abort", onAbort);
  return { signal: late.signal, release: () => signal.removeEventListener("abort", onAbort) };
}

function signalOf(event: PiEvent, context: ExtensionContext): AbortSignal | undefined {
  if (BESIDE_RUN.has(event.type)) return undefined;
  try {
    return (event.signal as AbortSignal | undefined) ?? context.signal;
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
