// Commands and shortcuts, and the `ctx` that can replace the session.

import * as control from "carrel:extension/control@1.0.0";
import * as history from "carrel:extension/history@1.0.0";
import * as messages from "carrel:extension/messages@1.0.0";
import * as registry from "carrel:extension/registry@1.0.0";
import * as session from "carrel:extension/session@1.0.0";
import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { callOn, text, type WaitOptions, wait } from "../runtime/imports.ts";
import { moveInstance, ownContext } from "../runtime/instance.ts";
import { reportIgnored, unsupported } from "../runtime/unsupported.ts";
import type { Call } from "./call.ts";
import {
  COMMON_MEMBERS,
  contextFactory,
  createContext,
  type Members,
  runningCommands,
  type Scope,
  sessionManager,
} from "./context.ts";
import { optionalText, parse, stringify } from "./json.ts";

type Command = Parameters<ExtensionAPI["registerCommand"]>[1];
type Shortcut = Parameters<ExtensionAPI["registerShortcut"]>[1];

interface ReplacementOptions {
  parentSession?: string;
  position?: string;
  setup?: (manager: unknown) => unknown;
  withSession?: (ctx: unknown) => unknown;
}

const commands = new Map<string, Command>();
const shortcuts = new Map<string, Shortcut>();

const origin = ({ handle, call }: Scope): WaitOptions => ({ context: handle, call: call.id });

async function replace(
  scope: Scope,
  request: Promise<control.Outcome>,
  options: ReplacementOptions = {},
): Promise<{ cancelled: boolean }> {
  const outcome = await request;
  if (outcome.tag === "vetoed") return { cancelled: true };
  if (outcome.tag === "queued" && (options.setup || options.withSession)) {
    throw unsupported("withSession", "cannot run: the command has returned, so its request was only queued");
  }
  if (outcome.tag === "done") {
    // There is no new context after a switch to the session that is already open.
    const handle = outcome.val ?? scope.handle;
    moveInstance(handle);
    await options.setup?.(sessionManager(handle));
    await options.withSession?.(createReplacedContext(handle, scope.call));
  }
  return { cancelled: false };
}

const COMMAND_MEMBERS = {
  ...COMMON_MEMBERS,
  getSystemPromptOptions: (scope) => () => parse(callOn(scope.handle, history.getSystemPromptOptions)),
  waitForIdle: (scope) => () => wait(session.waitForIdle, origin(scope)),
  reload: (scope) => async () => {
    await wait(control.reload, origin(scope));
  },
  newSession: (scope) => (options?: ReplacementOptions) =>
    replace(scope, wait(control.newSession, origin(scope), optionalText(options?.parentSession)), options),
  fork: (scope) => (entryId?: string, options?: ReplacementOptions) => {
    const position = options?.position === "at" ? "at" : "before";
    return replace(scope, wait(control.fork, origin(scope), optionalText(entryId), position), options);
  },
  switchSession: (scope) => (target: string, options?: ReplacementOptions) =>
    replace(scope, wait(control.switchSession, origin(scope), text(target)), options),
  navigateTree: (scope) => async (targetId: string, options?: object) => ({
    cancelled: !(await wait(control.navigateTree, origin(scope), text(targetId), stringify(options ?? {}))),
  }),
} satisfies Record<keyof ExtensionCommandContext, Members[string]>;

/** In `withSession`, sending resolves when the turn that it starts has ended. */
function awaitedSend(send: typeof messages.sendMessage): Members[string] {
  return (scope) => async (content: unknown, options?: object) => {
    callOn(scope.handle, send, scope.call.id, stringify(content), stringify(options ?? {}));
    await wait(session.waitForIdle, origin(scope));
  };
}

const createCommandContext = contextFactory<ExtensionCommandContext>(COMMAND_MEMBERS);
const createReplacedContext = contextFactory({
  ...COMMAND_MEMBERS,
  sendMessage: awaitedSend(messages.sendMessage),
  sendUserMessage: awaitedSend(messages.sendUserMessage),
});

export function registerCommand(name: string, command: Command): void {
  if (typeof name !== "string" || typeof command?.handler !== "function") {
    throw new TypeError("pi.registerCommand takes a name and an object with a handler function");
  }
  callOn(ownContext(), registry.registerCommand, {
    name: text(name),
    description: text(command.description ?? ""),
    options: stringify({ completesArguments: command.getArgumentCompletions ? true : undefined }),
  });
  commands.set(name, command);
}

export function registerShortcut(key: string, shortcut: Shortcut): void {
  if (/\s/.test(key)) {
    reportIgnored(`the shortcut "${key}" is left out, since Pi takes no sequence of keys`);
    return;
  }
  callOn(ownContext(), registry.registerShortcut, text(key), text(shortcut.description ?? ""));
  shortcuts.set(key, shortcut);
}

export async function runCommand(call: Call, name: string, args: string): Promise<void> {
  const command = commands.get(name);
  if (!command) throw new Error(`there is no command named ${name}`);
  runningCommands.push(call);
  try {
    await command.handler(args, createCommandContext(ownContext(), call));
  } finally {
    runningCommands.splice(runningCommands.indexOf(call), 1);
  }
}

export function completeCommand(_call: Call, request: { command: string; prefix: string }): unknown {
  return commands.get(request.command)?.getArgumentCompletions?.(request.prefix);
}

export async function runShortcut(call: Call, request: { key: string }): Promise<void> {
  const shortcut = shortcuts.get(request.key);
  if (!shortcut) throw new Error(`there is no shortcut for ${request.key}`);
  await shortcut.handler(createContext(ownContext(), call));
}
