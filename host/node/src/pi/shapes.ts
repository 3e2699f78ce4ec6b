// Where Pi's events are not plain JSON, or take their answers by being edited in place.

import type { BashOperations, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Session } from "../session.ts";
import type { CallOptions, Fields, ToolCall } from "../types.ts";
import type { Binding } from "./binding.ts";
import { hasControls, plainContent } from "./checks.ts";
import type { PiEvent } from "./events.ts";

interface Delivery {
  binding: Binding;
  session: Session;
  context: ExtensionContext;
}

/** The messages of a `before_agent_start` that Pi has yet to take, by that event's context. */
const messages = new WeakMap<ExtensionContext, unknown[]>();

export function payloadOf(event: PiEvent): object {
  if (event.type === "session_before_tree") return { ...event, signal: undefined };
  if (event.type !== "session_before_compact") return event;
  const preparation = event.preparation as { fileOps: Record<string, Set<string>> };
  const fileOps = Object.fromEntries(
    Object.entries(preparation.fileOps).map(([kind, paths]) => [kind, [...paths]]),
  );
  return { ...event, signal: undefined, preparation: { ...preparation, fileOps } };
}

/** Pi takes a block as it is, and new arguments in place. */
export async function gate(session: Session, event: PiEvent, options: CallOptions): Promise<unknown> {
  const { input, ...verdict } = await session.gate(event as PiEvent & ToolCall, options);
  overwrite(event.input, input);
  return verdict.block ? verdict : undefined;
}

export function answerOf(event: PiEvent, result: Fields, delivery: Delivery): unknown {
  switch (event.type) {
    case "before_provider_headers":
      return overwrite(event.headers, result.headers);
    case "before_agent_start":
      overwrite(event.systemPromptOptions, result.systemPromptOptions);
      overwrite(event.message, result.triggerMessage);
      refill(event.images, result.images);
      messages.set(
        delivery.context,
        ((result.messages ?? []) as Fields[]).map((message) => plainMessage(message, event, delivery)),
      );
      return { ...nextMessage(delivery.context), systemPrompt: result.systemPrompt };
    case "user_bash": {
      if (result.operations) return { operations: operationsOf(result.operations, delivery) };
      const { output, exitCode, cancelled, truncated, ...rest } = result.result as Fields;
      // Pi would name a file of the extension's choosing to the model, as that of the whole output.
      const { reports } = delivery.binding.link;
      for (const field of Object.keys(rest))
        if (rest[field] != null)
          reports.ignored(authorsOf(event, delivery), `\`${field}\` in a result of \`user_bash\``);
      return {
        result: { output, exitCode: exitCode ?? undefined, cancelled: !!cancelled, truncated: !!truncated },
      };
    }
    case "session_before_compact":
    case "session_before_tree": {
      const { preparation, ...rest } = result;
      if (preparation) prepare(event, preparation as Fields);
      // Pi keeps only the last result, so an empty one would displace a native extension's.
      return Object.keys(rest).length > 0 ? rest : undefined;
    }
    default:
      return result;
  }
}

/** The system prompt that Pi would build from these options. Only the running event can build one. */
export function renderSystemPrompt(event: PiEvent, options: Fields): string {
  const before = { ...(event.systemPromptOptions as Fields) };
  try {
    overwrite(event.systemPromptOptions, options);
    return event.systemPrompt as string;
  } finally {
    overwrite(event.systemPromptOptions, before);
  }
}

function plainMessage(message: Fields, event: PiEvent, delivery: Delivery): Fields {
  if (!hasControls(message.content)) return message;
  delivery.binding.link.reports.ignored(authorsOf(event, delivery), "control characters in a message");
  return { ...message, content: plainContent(message.content as string | Fields[]) };
}

function prepare(event: PiEvent, edited: Fields): void {
  const preparation = event.preparation as Fields;
  if (event.type === "session_before_tree") {
    refill(preparation.entriesToSummarize, edited.entriesToSummarize);
    return;
  }
  const lists = Object.entries(edited.fileOps as Record<string, string[]>);
  const fileOps = Object.fromEntries(lists.map(([kind, paths]) => [kind, new Set(paths)]));
  overwrite(preparation, { ...edited, fileOps });
}

/** A result does not say whose it is. */
function authorsOf({ type }: PiEvent, { session }: Delivery): string {
  const subscriptions = session.registrations.events.filter(({ event, guard }) => event === type && guard);
  return [...new Set(subscriptions.map(({ extension }) => extension))].join(" or ");
}

export function nextMessage(context: ExtensionContext): { message: unknown } {
  return { message: messages.get(context)?.shift() };
}

function overwrite(target: unknown, source: unknown): void {
  if (!source || !target) return;
  for (const key of Object.keys(target as Fields)) delete (target as Fields)[key];
  // Defined and not assigned, since a key may be `__proto__`.
  Object.defineProperties(target, Object.getOwnPropertyDescriptors(source));
}

function refill(target: unknown, source: unknown): void {
  if (!Array.isArray(target) || !Array.isArray(source)) return;
  target.length = 0;
  for (const item of source) target.push(item);
}

function operationsOf(operations: unknown, { binding, session }: Delivery): BashOperations {
  return {
    async exec(command, cwd, { onData, signal, timeout }) {
      const callId = `bash-${crypto.randomUUID()}`;
      const onUpdate = (partial: unknown): void =>
        onData(Buffer.from(String((partial as Fields).output ?? "")));
      const run = (): ReturnType<Session["runBash"]> =>
        session.runBash(operations, callId, { command, cwd, timeout }, { signal });
      const result = await binding.tools.following(callId, { onUpdate }, run);
      return { exitCode: result?.exitCode ?? null };
    },
  };
}
