// Sandboxed extensions for a program that embeds Pi's SDK.

import { homedir } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import {
  type AgentSession,
  type AgentSessionRuntime,
  type CreateAgentSessionOptions,
  type CreateAgentSessionRuntimeFactory,
  createAgentSession,
  createAgentSessionRuntime,
  DefaultResourceLoader,
  type EventBus,
  getAgentDir,
  type ResourceLoader,
  SessionManager,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { Holding } from "./holding.ts";
import { Link, type SandboxOptions } from "./link.ts";
import { sandboxedLoader } from "./loader.ts";
import type { Origin } from "./models/subagent.ts";

export type { SandboxOptions };

type Bindings = Parameters<AgentSession["bindExtensions"]>[0];

export interface SandboxedRuntimeOptions extends Omit<CreateAgentSessionOptions, "resourceLoader"> {
  /**
   * A loader that has been loaded, which other sessions may share, or a function that gives one for
   * each session. By default each session gets a `DefaultResourceLoader` of its own.
   */
  resourceLoader?: ResourceLoader | ((cwd: string) => Promise<ResourceLoader>);
  /** The native extensions' bus. Without it, sandboxed extensions hear only each other. */
  eventBus?: EventBus;
  /** For `bindExtensions`, on each session. False leaves that to the caller, as Pi's own modes want. */
  bindings?: Bindings | false;
  carrel?: SandboxOptions;
}

/**
 * Creates a Pi session, `runtime.session`, with its own instance of each sandboxed extension, last in
 * handler order. So does each new, fork or switch of the runtime. Prompts wait while one of those or a
 * reload is under way, and then go to the current session.
 *
 * It rejects if Carrel or a required extension cannot start. Dispose the runtime or its session when done.
 */
export function createSandboxedRuntime(options: SandboxedRuntimeOptions = {}): Promise<AgentSessionRuntime> {
  return createLinkedRuntime(options);
}

/** @internal The same, for a subagent if it has an `origin`. */
export async function createLinkedRuntime(
  options: SandboxedRuntimeOptions,
  origin?: Origin,
): Promise<AgentSessionRuntime> {
  const { resourceLoader, eventBus, bindings = {}, carrel, ...given } = options;
  const cwd = resolve(given.cwd ?? given.sessionManager?.getCwd() ?? ".");
  const agentDir = given.agentDir ? pathOf(given.agentDir) : getAgentDir();
  const link = new Link({
    ...carrel,
    cwd,
    agentDir,
    isStrict: true,
    origin,
    createRuntime: createLinkedRuntime,
  });
  const holding = new Holding();
  const customTools = (given.customTools ?? []).map(({ name }) => name);

  const create: CreateAgentSessionRuntimeFactory = async ({
    cwd,
    agentDir,
    sessionManager,
    sessionStartEvent,
  }) => {
    const settingsManager = given.settingsManager ?? SettingsManager.create(cwd, agentDir);
    let base = typeof resourceLoader === "function" ? await resourceLoader(cwd) : resourceLoader;
    if (!base) {
      base = new DefaultResourceLoader({ cwd, agentDir, settingsManager, eventBus });
      await base.reload();
    }
    const loader = await sandboxedLoader(
      base,
      { link, cwd, agentDir, eventBus, customTools },
      sessionStartEvent?.reason,
    );
    const parts = { cwd, settingsManager, resourceLoader: loader };
    const created = await createAgentSession({ ...given, ...parts, sessionManager, sessionStartEvent });
    holding.guardSession(created.session);
    disposeWith(created.session, link);
    const services = { ...parts, agentDir, modelRuntime: created.session.modelRuntime, diagnostics: [] };
    return { ...created, services, diagnostics: [] };
  };

  let runtime: AgentSessionRuntime | undefined;
  try {
    runtime = await createAgentSessionRuntime(create, {
      cwd,
      agentDir,
      sessionManager: given.sessionManager ?? SessionManager.create(cwd),
      sessionStartEvent: given.sessionStartEvent,
    });
    holding.guardRuntime(runtime);
    if (bindings && !link.failure) await bind(runtime, bindings);
    if (link.failure) throw link.failure;
    return runtime;
  } catch (error) {
    await Promise.all([runtime?.dispose(), link.dispose()]);
    throw error;
  }
}

/** A folder's path, from any of the forms that Pi takes. */
function pathOf(folder: string): string {
  if (folder.startsWith("file://")) return fileURLToPath(folder);
  return resolve(folder.replace(/^~(?=\/|$)/, () => homedir()));
}

/** Pi's `dispose()` sends no `session_shutdown`. */
function disposeWith(session: AgentSession, link: Link): void {
  const dispose = session.dispose.bind(session);
  session.dispose = () => {
    dispose();
    if (link.binding?.isAbandoned) void link.dispose();
  };
}

async function bind(runtime: AgentSessionRuntime, bindings: Bindings): Promise<void> {
  const commandContextActions: Bindings["commandContextActions"] = {
    waitForIdle: () => runtime.session.waitForIdle(),
    newSession: (options) => runtime.newSession(options),
    fork: (entryId, options) => runtime.fork(entryId, options),
    navigateTree: (targetId, options) => runtime.session.navigateTree(targetId, options),
    switchSession: (path, options) => runtime.switchSession(path, options),
    reload: () => runtime.session.reload(),
  };
  const bindSession = (session: AgentSession): Promise<void> =>
    session.bindExtensions({ commandContextActions, ...bindings });
  runtime.setRebindSession(bindSession);
  await bindSession(runtime.session);
}
