// The component's exports.

import type { Context } from "carrel:extension/types@1.0.0";
import type { ExtensionFactory } from "@earendil-works/pi-coding-agent";
import { api } from "./pi/api.ts";
import { endActivation } from "./pi/bus.ts";
import { answer, type Call } from "./pi/call.ts";
import { completeCommand, runCommand, runShortcut } from "./pi/commands.ts";
import { createContext } from "./pi/context.ts";
import { handleEvent } from "./pi/events.ts";
import { fromHost, parse, stringify, stringifyOptional } from "./pi/json.ts";
import { runProvider } from "./pi/offers.ts";
import { takeAssignment } from "./pi/subagents.ts";
import { prepareArguments, runTool } from "./pi/tools.ts";
import { runOperations } from "./pi/user-bash.ts";
import { ownContext, startInstance } from "./runtime/instance.ts";
import { Native } from "./runtime/rejections.ts";
import { type Entry, require, sandbox } from "./sandbox.ts";

/** The extension's bundle: all of its top-level code. It gives a promise if that awaits. */
export type Bundle = (carrelSandbox: typeof sandbox, requireModule: typeof require) => unknown;

const HOOKS = new Map<string, (call: Call, request: never) => unknown>([
  ["prepare-arguments", prepareArguments],
  ["complete-command", completeCommand],
  ["shortcut", runShortcut],
  ["bash-operations", runOperations],
  ["provider", (call, request) => runProvider(call, request, () => createContext(ownContext(), call))],
]);

function runHook(call: Call, name: string, payload: string): unknown {
  const hook = HOOKS.get(name);
  if (!hook) throw new Error(`there is no hook named ${name}`);
  return hook(call, parse<never>(payload));
}

/** A CommonJS file that was compiled from a module has its factory one level further down. */
function factoryOf({ file, exported }: Entry): ExtensionFactory {
  const factory = typeof exported === "function" ? exported : (exported as { default?: unknown })?.default;
  if (typeof factory === "function") return factory as ExtensionFactory;
  throw new TypeError(`${file} is not an extension: it needs \`export default function (pi) { … }\``);
}

/**
 * Calls the factories from `index` on, each when the last has ended. Every session pays for this,
 * so it makes no promise unless the extension does.
 */
function runFactories(index: number, previous: unknown): unknown {
  if (previous instanceof Native) return previous.then(() => runFactories(index, undefined));
  if (index === sandbox.entries.length) return endActivation();
  return runFactories(index + 1, factoryOf(sandbox.entries[index])(api));
}

function activate(handle: Context, bundle: Bundle): unknown {
  startInstance(handle);
  takeAssignment();
  return runFactories(0, bundle(sandbox, require));
}

function nothing(): void {}

export function createGuest(bundle: Bundle): object {
  return {
    activate: (handle: Context) => answer(0, () => activate(handle, bundle), nothing),
    handleEvent,
    runTool: (id: number, name: string, toolCallId: string, args: string) =>
      answer(id, (call) => runTool(call, name, toolCallId, args), stringify),
    runCommand: (id: number, name: string, args: string) =>
      answer(id, (call) => runCommand(call, name, fromHost(args)), nothing),
    runHook: (id: number, name: string, payload: string) =>
      answer(id, (call) => runHook(call, name, payload), stringifyOptional),
  };
}
