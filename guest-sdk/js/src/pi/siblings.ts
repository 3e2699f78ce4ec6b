// A package may hold several extensions, which share one instance. As in Pi, one that fails to start
// leaves nothing registered, and the others go on.

import type { ExtensionAPI, ExtensionFactory } from "@earendil-works/pi-coding-agent";
import { isRefusal } from "../runtime/errors.ts";
import { reportError, toFailure } from "../runtime/report.ts";
import { api } from "./api.ts";
import { on } from "./events.ts";

export interface Sibling {
  file: string;
  factory(): Promise<ExtensionFactory>;
  /** The events at which its source may block or edit. */
  guards: string[];
}

/** The host cannot take these back, so they wait until the factory has ended. */
const LASTING = [
  "registerCommand",
  "registerEntryRenderer",
  "registerMcpServer",
  "registerMessageRenderer",
  "registerProvider",
  "registerShortcut",
  "registerTool",
  "registerVirtualModel",
] as const;

async function start({ file, factory }: Sibling): Promise<void> {
  let waiting: (() => void)[] | undefined = [];
  const removers: (() => void)[] = [];
  const removable =
    <Args extends unknown[]>(subscribe: (...args: Args) => () => void) =>
    (...args: Args): (() => void) => {
      const remove = subscribe(...args);
      if (waiting) removers.push(remove);
      return remove;
    };
  const own = { ...api, on: removable(on), events: { ...api.events, on: removable(api.events.on) } };
  for (const name of LASTING) {
    own[name] = (...args: unknown[]): void => {
      const register = (): void => Reflect.apply(api[name], api, args);
      if (waiting) waiting.push(register);
      else register();
    };
  }
  try {
    await (await factory())(own as unknown as ExtensionAPI);
  } catch (error) {
    for (const remove of removers) remove();
    throw error;
  }
  // Some may have been made when one is refused, so the extension goes on, with its guards.
  for (const register of waiting) {
    try {
      register();
    } catch (error) {
      reportError(error, `${file}: `);
    }
  }
  waiting = undefined;
}

/** A guard that did not start has allowed nothing. Its events fail until the user goes on without it. */
function holdClosed({ file, guards }: Sibling, error: unknown): void {
  const problem = `${file} did not start: ${toFailure(error).message}`;
  let isWaived = false;
  for (const event of guards) {
    try {
      on(event, async (_, ctx) => {
        isWaived ||= ctx.hasUI && (await ctx.ui.confirm(`Go on without ${file}?`, problem));
        if (!isWaived) throw new Error(problem);
        return undefined;
      });
    } catch (refusal) {
      // Without the grant it could not have guarded this event.
      if (!isRefusal(refusal, "denied")) throw refusal;
    }
  }
}

export async function startSiblings(siblings: Sibling[]): Promise<void> {
  const failures: [Sibling, unknown][] = [];
  for (const sibling of siblings) await start(sibling).catch((error) => failures.push([sibling, error]));
  const fatal = failures.length === siblings.length ? failures.shift() : undefined;
  for (const [sibling, error] of failures) reportError(error, `${sibling.file} did not start: `);
  if (fatal) throw fatal[1];
  for (const [sibling, error] of failures) holdClosed(sibling, error);
}
