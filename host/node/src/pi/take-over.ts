// What an extension asks of the session, carried out by Pi.

import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../error.ts";
import type { Replacement, Request } from "../types.ts";
import type { Binding } from "./binding.ts";

/** The replacements that wait for Pi to be idle, by the kind that each binding has one of at most. */
const queued = new WeakMap<Binding, Set<"reload" | "other">>();

export function takeOver(
  binding: Binding,
  extension: string,
  request: Request,
): Promise<object> | object | null {
  switch (request.type) {
    case "replace":
      if (request.awaited) return replace(binding.commands.context(), request.replacement);
      return replaceLater(binding, extension, request.replacement);
    case "compact":
      return compact(binding, extension, request);
    case "navigate":
      return binding.commands.context().navigateTree(request.targetId, request.options);
    case "callTool":
      return binding.tools.callNested(request.call);
    default:
      throw new Error("this version of the bridge cannot do that; upgrade it");
  }
}

async function replace(context: ExtensionCommandContext, replacement: Replacement): Promise<object> {
  switch (replacement.type) {
    case "reload":
      await context.reload();
      return { cancelled: false };
    case "new":
      return context.newSession({ parentSession: replacement.parent ?? undefined });
    case "fork": {
      const { entryId, position } = replacement;
      if (entryId) return context.fork(entryId, { position });
      return context.fork(context.sessionManager.getLeafId() ?? "", { position: "at" });
    }
    case "switch":
      return context.switchSession(replacement.target);
  }
}

/** For a handler or a timer, which cannot wait for its own end. */
function replaceLater(binding: Binding, extension: string, replacement: Replacement): object {
  const kinds = queued.get(binding) ?? new Set();
  const kind = replacement.type === "reload" ? "reload" : "other";
  if (kinds.has(kind) && kind === "other") throw new Error("another new, fork or switch is waiting");
  if (kinds.has(kind)) return {};
  queued.set(binding, kinds.add(kind));
  const later = async (): Promise<void> => {
    await binding.commands.finished();
    // Polled, because until a command has run there is no context that can wait.
    do await sleep(20);
    while (binding.running && !binding.isAbandoned && !(await isAtRest(binding)));
    if (binding.running && !binding.isAbandoned) await replace(binding.commands.context(), replacement);
  };
  later()
    .catch((error) =>
      binding.link.reports.warn(
        `the ${replacement.type} that \`${extension}\` asked for failed: ${messageOf(error)}`,
      ),
    )
    .finally(() => kinds.delete(kind));
  return {};
}

/** Pi is idle already while `agent_settled` is being handled, which may be what asked. */
async function isAtRest(binding: Binding): Promise<boolean> {
  return binding.view.context.isIdle() && (await binding.running?.statistics())?.requests === 0;
}

function compact(
  binding: Binding,
  extension: string,
  { instructions, awaited }: Request & { type: "compact" },
): Promise<object> | object {
  const { context, sessionManager } = binding.view;
  const compacted = new Promise<object>((resolve, onError) => {
    const onComplete = (result: object): void =>
      resolve({ ...sessionManager.getBranch().findLast(({ type }) => type === "compaction"), ...result });
    context.compact({ customInstructions: instructions ?? undefined, onComplete, onError });
  });
  if (awaited) return compacted;
  compacted.catch((error) =>
    binding.link.reports.warn(`the compaction that \`${extension}\` asked for failed: ${messageOf(error)}`),
  );
  return {};
}
