// Follows one line of Pi sessions with the epochs of one Carrel session.
//
// Pi wants registrations from a factory, before it has a session, and sends `session_start` later.
// So each epoch is first staged: its instances register, and then wait in `beforeStart` until Pi
// starts. A replacement is staged inside Pi's `session_shutdown`, while the old context still works.

import type { ExtensionContext, SessionShutdownEvent } from "@earendil-works/pi-coding-agent";
import { hasKind, messageOf } from "../error.ts";
import type { Extension } from "../extension.ts";
import type { Host } from "../host.ts";
import type { Session } from "../session.ts";
import type { FlagValue, Replacement, Report, SessionState } from "../types.ts";
import { createAgent } from "./agent.ts";
import type { Binding } from "./binding.ts";
import { type Build, Catalogue, keptLastGood } from "./catalogue.ts";
import { Reports } from "./reports.ts";
import { shared } from "./shared.ts";

/** Pi never says that a factory's session is not coming. One that comes later than this starts afresh. */
const STAGED_MS = 60_000;

/** Pi 1.10.0's own. A factory cannot ask for them, and replacing one needs `tools.control`. */
const PI_TOOLS = [
  "bash",
  "codemode",
  "edit",
  "find",
  "grep",
  "list_mcp_resource_templates",
  "list_mcp_resources",
  "ls",
  "powershell",
  "read",
  "read_mcp_resource",
  "tool_search",
  "write",
];

export interface SandboxOptions {
  /** By default, one that the whole process shares. */
  host?: Host;
  /** Loaded by `host`. By default, those in its configuration. */
  extensions?: readonly Extension[];
  /** Values for the extensions' flags. */
  flags?: Record<string, FlagValue>;
  /** Keeps the extensions' private folders apart from those of other tenants. */
  namespace?: string;
  /** The variables that `env` grants choose from, in place of the process's. */
  variables?: Record<string, string>;
  /** Takes every failure, denial and log line, in a form that can be stored. Those are then not printed. */
  onReport?: (report: Report) => void;
}

interface LinkOptions extends SandboxOptions {
  cwd: string;
  /** It is in this for as long as Pi may have a use for it. */
  registry?: Set<Link>;
}

interface Stage {
  release(): void;
  /** Settles when its instances have had `session_start`. */
  started: Promise<unknown>;
  expiry: NodeJS.Timeout;
  /** Whether a Pi session is the one that it was staged for. */
  isFor(context: ExtensionContext): boolean;
  /** For a reload: the build on trial, and the one to go back to. */
  trial?: { build: Build; lastGood: readonly Extension[] } | undefined;
}

export class Link {
  readonly options: LinkOptions;
  readonly catalogue: Catalogue;
  readonly reports: Reports;
  /** Pi's side of the current epoch. */
  binding: Binding | undefined;
  session: Session | undefined;
  /** Why there is no session. It stands until Pi's is replaced. */
  failure: Error | undefined;
  /** Whether the current epoch's instances have been let start. */
  isReleased = false;
  /** Whether Pi has shut one session down, and not yet run the factory for the next. */
  isBetweenSessions = false;
  /** The tools of Pi's other extensions, where those are known ahead. */
  nativeTools: string[] = [];
  /** The events that the host takes. */
  events: string[] = [];
  #cwd: string;
  #reason = "startup";
  #stage: Stage | undefined;
  #onStaged: ((session: Session) => Promise<void>) | undefined;
  #started: Promise<Session> | undefined;
  #resumed = Promise.withResolvers<void>();

  constructor(options: LinkOptions) {
    this.options = options;
    this.catalogue = Catalogue.of(options.host ?? shared.host, options.extensions);
    this.reports = new Reports(options.onReport);
    this.#cwd = options.cwd;
  }

  /** The names that it takes `tools.control` to register. */
  reservedTools(present: string[] = []): string[] {
    return [...new Set([...PI_TOOLS, ...this.nativeTools, ...present])];
  }

  /** Stages an epoch for a new factory, unless the last shutdown has. It never fails. */
  async prepare(binding: Binding, reason = this.#reason): Promise<void> {
    this.binding = binding;
    this.isBetweenSessions = false;
    this.#reason = reason;
    this.options.registry?.add(this);
    if (!this.#stage) await this.#open().catch((error) => this.fail(error));
  }

  /** Starts the epoch, once. `reason` is Pi's, if it has sent `session_start`. */
  start(context: ExtensionContext, state: () => SessionState, reason?: string): Promise<Session> {
    this.#started ??= this.#start(context, state, reason)
      .catch((error) => Promise.reject(this.fail(error)))
      .finally(this.#resumed.resolve);
    return this.#started;
  }

  /** Waits until the epoch that follows a reload has started. */
  async resumed(): Promise<Session> {
    await this.#resumed.promise;
    return this.#started ?? Promise.reject(new Error("Pi did not start Carrel again after the reload"));
  }

  /** Ends the epoch as Pi shuts its session down, and stages the next. */
  async follow(event: SessionShutdownEvent, { sessionManager }: ExtensionContext): Promise<void> {
    if (event.reason === "quit") return this.dispose();
    this.#resumed = Promise.withResolvers();
    const session = await this.#started?.catch(() => undefined);
    [this.#started, this.failure, this.#reason] = [undefined, undefined, event.reason];
    const isFor = (next: ExtensionContext): boolean =>
      event.reason === "reload"
        ? next.sessionManager === sessionManager
        : next.sessionManager.getSessionFile() === event.targetSessionFile;
    try {
      if (!session) await this.#discard();
      else if (event.reason === "reload") await this.#stageReload(session, isFor);
      else await this.#stageWith(() => session.replace(replacementOf(event), { whenBusy: "follow" }), isFor);
    } catch {
      // The next factory opens a session of its own, and says why if that fails too.
      await this.#discard();
    }
    this.isReleased = false;
    this.isBetweenSessions = true;
  }

  async dispose(): Promise<void> {
    this.failure ??= new Error("the session has been disposed");
    await this.#leave();
  }

  /** Stops the extensions and tells the user. Gives the error with which tool calls are now blocked. */
  fail(cause: unknown): Error {
    if (this.failure) return this.failure;
    this.failure = new Error(`Carrel's extensions are not running: ${messageOf(cause)}`);
    this.catalogue.forget();
    this.reports.alarm(`${this.failure.message}\nTool calls are blocked. Mend that, and then run /reload.`);
    void this.#discard();
    return this.failure;
  }

  /** For the agent's `beforeStart`. After the server has died, there is nothing to wait for. */
  async beforeStart(session: Session): Promise<void> {
    await this.#onStaged?.(session);
  }

  async #open(): Promise<void> {
    const { catalogue, reports } = this;
    const { namespace, variables, flags } = this.options;
    const isReload = this.#reason === "reload";
    const build = await (isReload ? catalogue.rebuild([]) : catalogue.current());
    for (const warning of build.warnings) reports.warn(warning);
    this.events = (await catalogue.host.info()).events;
    const options = { namespace, variables, flags, cwd: this.#cwd, startReason: this.#reason };
    const tools = this.reservedTools();
    const open = (): Promise<Session> =>
      catalogue.host.open({ ...options, tools, extensions: build.extensions, agent: createAgent(this) });
    await this.#stageWith(open, () => true);
    if (isReload) catalogue.accept(build);
  }

  async #stageReload(session: Session, isFor: Stage["isFor"]): Promise<void> {
    const lastGood = session.extensions;
    try {
      const build = await this.catalogue.rebuild(lastGood);
      await this.#stageWith(() => reload(session, build.extensions), isFor, { build, lastGood });
      for (const warning of build.warnings) this.reports.warn(warning);
    } catch (error) {
      await this.#stageWith(() => reload(session, lastGood), isFor);
      this.reports.warn(keptLastGood(messageOf(error)));
    }
  }

  /** Runs `advance` as far as `beforeStart`. */
  async #stageWith(
    advance: () => Promise<unknown>,
    isFor: Stage["isFor"],
    trial?: Stage["trial"],
  ): Promise<void> {
    const [arrived, released] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    const epoch = this.session?.epoch;
    this.#onStaged = async (session) => {
      // A session that is reopened on the way, after its server died, is in its first epoch.
      if (epoch !== undefined && session.epoch === 1) return;
      this.session = session;
      arrived.resolve();
      await released.promise;
    };
    const started = advance();
    try {
      await Promise.race([arrived.promise, started]);
    } finally {
      this.#onStaged = undefined;
    }
    this.#stage = {
      release: released.resolve,
      started,
      isFor,
      trial,
      expiry: setTimeout(() => this.#leave(), STAGED_MS).unref(),
    };
  }

  async #start(
    context: ExtensionContext,
    state: () => SessionState,
    reason = this.#reason,
  ): Promise<Session> {
    if (this.failure) throw this.failure;
    this.options.registry?.add(this);
    const fits = this.#stage?.isFor(context) && context.cwd === this.#cwd && reason === this.#reason;
    [this.#cwd, this.#reason] = [context.cwd, reason];
    if (fits) {
      try {
        return await this.#release(state);
      } catch (error) {
        if (!hasKind(error, "exited")) throw error;
      }
    }
    await this.#discard();
    await this.#open();
    return this.#release(state);
  }

  async #release(state: () => SessionState): Promise<Session> {
    const [stage, session] = [this.#stage, this.session];
    if (this.failure || !stage || !session) {
      await this.#discard();
      throw this.failure;
    }
    this.#stage = undefined;
    this.isReleased = true;
    clearTimeout(stage.expiry);
    session.update(state());
    stage.release();
    try {
      await stage.started;
      if (stage.trial) this.catalogue.accept(stage.trial.build);
    } catch (error) {
      // In a later epoch the host has reported it, and blocks whatever that extension guards.
      if (session.epoch === 1 || !hasKind(error, "extension")) throw error;
      if (stage.trial) {
        await reload(session, stage.trial.lastGood);
        this.reports.warn(keptLastGood(error.message));
      }
    }
    return session;
  }

  /** Gives up on Pi's coming back. */
  #leave(): Promise<void> {
    this.options.registry?.delete(this);
    this.#resumed.resolve();
    return this.#discard();
  }

  async #discard(): Promise<void> {
    const [stage, session] = [this.#stage, this.session];
    [this.#stage, this.session, this.isReleased] = [undefined, undefined, false];
    clearTimeout(stage?.expiry);
    await session?.dispose();
  }
}

function reload(session: Session, extensions: readonly Extension[]): Promise<unknown> {
  return session.replace({ type: "reload" }, { whenBusy: "follow", extensions });
}

function replacementOf({ reason, targetSessionFile }: SessionShutdownEvent): Replacement {
  if (reason === "new") return { type: "new" };
  return reason === "fork"
    ? { type: "fork", position: "at" }
    : { type: "switch", target: targetSessionFile ?? "" };
}
