// The component's exports.

import type { Context } from "carrel:extension/types@1.0.0";
import type { ExtensionFactory } from "@earendil-works/pi-coding-agent";
import { MAIN } from "./modules/layout.ts";
import { api } from "./pi/api.ts";
import { endActivation } from "./pi/bus.ts";
import { answer, type Call } from "./pi/call.ts";
import { completeCommand, runCommand, runShortcut } from "./pi/commands.ts";
import { createContext } from "./pi/context.ts";
import { handleEvent } from "./pi/events.ts";
import { fromHost, parse, stringify, stringifyOptional } from "./pi/json.ts";
import { runProvider } from "./pi/offers.ts";
import { offerResources } from "./pi/resources.ts";
import "./pi/shell-variables.ts";
import { startSiblings } from "./pi/siblings.ts";
import { takeAssignment } from "./pi/subagents.ts";
import { prepareArguments, runTool } from "./pi/tools.ts";
import { runOperations } from "./pi/user-bash.ts";
import { ownContext, startInstance } from "./runtime/instance.ts";
import { type Entry, sandbox } from "./sandbox.ts";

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
async function factoryOf({ file, load }: Entry): Promise<ExtensionFactory> {
  const exported = (await load()).default;
  const factory = typeof exported === "function" ? exported : (exported as { default?: unknown })?.default;
  if (typeof factory === "function") return factory as ExtensionFactory;
  throw new TypeError(`${file} is not an extension: it needs \`export default function (pi) { … }\``);
}

async function activate(handle: Context): Promise<void> {
  startInstance(handle);
  takeAssignment();
  await import(MAIN);
  const { entries, facts } = sandbox;
  const { guards, resources } = facts;
  if (guards) {
    await startSiblings(
      entries.map((entry, index) => ({ ...entry, factory: () => factoryOf(entry), guards: guards[index] })),
    );
  } else {
    for (const entry of entries) await (await factoryOf(entry))(api);
  }
  if (resources) offerResources(resources);
  endActivation();
}

function nothing(): void {}

export function createGuest(): object {
  return {
    activate: (handle: Context) => answer(0, () => activate(handle), nothing),
    handleEvent,
    runTool: (id: number, name: string, toolCallId: string, args: string) =>
      answer(id, (call) => runTool(call, name, toolCallId, args), stringify),
    runCommand: (id: number, name: string, args: string) =>
      answer(id, (call) => runCommand(call, name, fromHost(args)), nothing),
    runHook: (id: number, name: string, payload: string) =>
      answer(id, (call) => runHook(call, name, payload), stringifyOptional),
  };
}
