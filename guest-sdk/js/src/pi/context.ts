// The `ctx` that every handler gets.

import * as control from "carrel:extension/control@1.0.0";
import * as history from "carrel:extension/history@1.0.0";
import * as models from "carrel:extension/models@1.0.0";
import * as session from "carrel:extension/session@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import type { CompactOptions, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { callOn, wait } from "../runtime/imports.ts";
import { reportError } from "../runtime/report.ts";
import type { Call } from "./call.ts";
import { workingFolder } from "./folder.ts";
import { fromHost, optionalText, parse, parseOptional } from "./json.ts";
import { ModelRegistry } from "./models.ts";
import { SessionManager } from "./session-manager.ts";
import { createUi } from "./ui.ts";

/** What one `ctx` is about. */
export interface Scope {
  handle: Context;
  call: Call;
  /** Members that are made once, and whatever the extension has assigned. */
  kept?: Record<string | symbol, unknown>;
}

export type Members = Record<string, (scope: Scope) => unknown>;

/** The commands under way, oldest first. */
export const runningCommands: Call[] = [];

/** The call that work without a `ctx` is taken to belong to, or 0. */
export function runningCommandId(): number {
  return runningCommands.at(-1)?.id ?? 0;
}

function keep(scope: Scope, name: string | symbol, value: unknown): unknown {
  scope.kept ??= Object.create(null) as Record<string, unknown>;
  scope.kept[name] = value;
  return value;
}

const sessionManagers = new Map<Context, SessionManager>();

/** Always the same object, because extensions use it as a key for their state. */
export function sessionManager(handle: Context): SessionManager {
  const manager = sessionManagers.get(handle) ?? new SessionManager(handle);
  sessionManagers.set(handle, manager);
  return manager;
}

function compact(handle: Context, options: CompactOptions = {}): void {
  wait(control.compact, { context: handle }, optionalText(options.customInstructions)).then(
    (entry) => entry !== null && options.onComplete?.(parse(entry)),
    (error) => (options.onError ?? reportError)(error),
  );
}

export const COMMON_MEMBERS = {
  ui: (scope) =>
    keep(
      scope,
      "ui",
      createUi(scope.handle, () => scope.call.id),
    ),
  modelRegistry: (scope) =>
    keep(scope, "modelRegistry", new ModelRegistry(scope.handle, () => scope.call.id)),
  sessionManager: ({ handle }) => sessionManager(handle),
  mode: ({ handle }) => callOn(handle, session.getInfo).mode,
  hasUI: ({ handle }) => callOn(handle, session.getInfo).hasUi,
  cwd: ({ handle }) => workingFolder(handle),
  model: ({ handle }) => parseOptional(callOn(handle, models.getModel)),
  scopedModels: ({ handle }) =>
    parse<{ thinkingLevel?: string }[]>(callOn(handle, models.listModels, "scoped")).map((each) => {
      const { thinkingLevel, ...model } = each;
      return "model" in each ? each : { model, thinkingLevel };
    }),
  thinkingLevel: ({ handle }) => callOn(handle, models.getThinkingLevel),
  signal: ({ handle, call }) => (callOn(handle, session.isIdle) ? undefined : call.signal),
  isIdle: (scope) => () => callOn(scope.handle, session.isIdle),
  isProjectTrusted: (scope) => () => callOn(scope.handle, session.getInfo).projectTrusted,
  hasPendingMessages: (scope) => () => callOn(scope.handle, session.hasPendingMessages),
  getContextUsage: (scope) => () => parseOptional(callOn(scope.handle, session.getContextUsage)),
  getSystemPrompt: (scope) => () =>
    scope.call.systemPrompt?.() ?? fromHost(callOn(scope.handle, history.getSystemPrompt)),
  abort: (scope) => () => callOn(scope.handle, control.abort),
  shutdown: (scope) => () => callOn(scope.handle, control.shutdown),
  compact: (scope) => (options?: CompactOptions) => compact(scope.handle, options),
} satisfies Record<keyof ExtensionContext, Members[string]>;

/**
 * Gives a function that makes contexts with these members. Pi's contexts can be spread and
 * destructured, so the members must look like own properties. A proxy gives that for one
 * allocation, where a gate would otherwise pay for twenty closures on every call.
 */
export function contextFactory<Made>(members: Members): (handle: Context, call: Call) => Made {
  const isMember = (key: string | symbol): key is string => Object.hasOwn(members, key);
  const has = (scope: Scope, key: string | symbol): boolean =>
    isMember(key) || (!!scope.kept && key in scope.kept);
  const get = (scope: Scope, key: string | symbol): unknown => {
    if (scope.kept && key in scope.kept) return scope.kept[key];
    return isMember(key) ? members[key](scope) : Reflect.get(Object.prototype, key);
  };
  const handler: ProxyHandler<Scope> = {
    get,
    has,
    set(scope, key, value) {
      keep(scope, key, value);
      return true;
    },
    ownKeys: (scope) => [...new Set([...Object.keys(members), ...Reflect.ownKeys(scope.kept ?? {})])],
    getOwnPropertyDescriptor: (scope, key) =>
      has(scope, key) ? { get: () => get(scope, key), enumerable: true, configurable: true } : undefined,
  };
  return (handle, call) => new Proxy({ handle, call }, handler) as Made;
}

export const createContext = contextFactory<ExtensionContext>(COMMON_MEMBERS);
