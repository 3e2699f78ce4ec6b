// Follows one line of Pi sessions with the epochs of one Carrel session.
//
// Pi wants registrations from a factory, before it has a session, and sends `session_start` later.
// So each epoch is first staged: its instances register, and then wait in `beforeStart` until Pi
// starts. A replacement is staged inside Pi's `session_shutdown`, while the old context still works.

import type { ExtensionContext, SessionShutdownEvent } from "@earendil-works/pi-coding-agent";
import { CarrelError, hasKind, messageOf } from "../error.ts";
import type { Extension } from "../extension.ts";
import { PI_TOOLS } from "../generated/pi.ts";
import type { Host } from "../host.ts";
import type { Session } from "../session.ts";
import type { FlagValue, Replacement, Report, SessionState } from "../types.ts";
import { createAgent } from "./agent.ts";
import type { Binding } from "./binding.ts";
import { type Build, Catalogue, keptLastGood, type Missing, type Use } from "./catalogue.ts";
import type { createLinkedRuntime } from "./index.ts";
import { Models } from "./models/index.ts";
import type { Origin } from "./models/subagent.ts";
import { Recovering } from "./recovering.ts";
import { Reports } from "./reports.ts";
import { commandLineFlags, shared } from "./shared.ts";
import { Terminal } from "./terminal/index.ts";

/** Pi never says that a factory's session is not coming. One that comes later than this starts afresh. */
const STAGED_MS = 60_000;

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
  /**
   * Whether the session's user is asked for grants that an extension lacks. They can then allow it anything
   * on this machine, and change the configuration.
   */
  asksForGrants?: boolean;
}

interface LinkOptions extends SandboxOptions {
  cwd: string;
  agentDir: string;
  /** Whether the first start fails as a whole if a required extension does. */
  isStrict?: boolean;
  /** Makes a subagent's session, which has a link of its own. */
  createRuntime: typeof createLinkedRuntime;
  /** Set if its session is a subagent. */
  origin?: Origin | undefined;
  /** It is in this for as long as Pi may have a use for it. */
  registry?: Set<Link>;
  /** The sources that Pi runs itself in a folder. */
  unconfined?: (cwd: string) => Promise<string[]>;
}

interface Stage {
  release(): void;
  /** Settles when its instances have had `session_start`. */
  started: Promise<unknown>;
  expiry: NodeJS.Timeout;
  /** Whether a Pi session is the one that it was staged for. */
  isFor(context: ExtensionContext): boolean;
  trial?: Trial | undefined;
}

/** For a reload: the build on trial, and the one to go back to. */
interface Trial {
  build: Build;
  lastGood: readonly Extension[];
}

export class Link {
  readonly options: LinkOptions;
  readonly catalogue: Catalogue;
  readonly reports: Reports;
  readonly recovering = new Recovering(this);
  readonly terminal: Terminal = new Terminal(this);
  readonly models: Models = new Models(this);
  /** Pi's side of the current epoch. */
  binding: Binding | undefined;
  session: Session | undefined;
  /** Why there is no session. It stands until Pi's is replaced, or the user tries again. */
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
  #isStrict: boolean;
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
    this.#isStrict = options.isStrict ?? false;
  }

  /** The names that it takes `tools.control` to register. A factory cannot ask Pi for its own. */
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
    this.recovering.beginEpoch(event.reason);
    if (event.reason === "reload") this.reports.forgetShown();
    const following = { whenBusy: "follow", targetSessionFile: event.targetSessionFile } as const;
    const isFor = (next: ExtensionContext): boolean =>
      event.reason === "reload"
        ? next.sessionManager === sessionManager
        : next.sessionManager.getSessionFile() === event.targetSessionFile;
    try {
      if (!session) await this.#discard();
      else if (event.reason === "reload") await this.#stageReload(session, isFor);
      else await this.#stageWith(() => session.replace(replacementOf(event), following), isFor);
    } catch {
      // The next factory opens a session of its own, and says why if that fails too.
      await this.#discard();
    }
    this.isReleased = false;
    this.isBetweenSessions = true;
  }

  async dispose(): Promise<void> {
    this.failure ??= new CarrelError("disposed", "the session has been disposed");
    await this.#leave();
  }

  /** Stops the extensions and tells the user. Gives the error with which every guarded event is now stopped. */
  fail(cause: unknown): Error {
    if (this.failure) return this.failure;
    const failure = this.stop(cause);
    this.#alarm(failure.message);
    return failure;
  }

  /** As `fail`, for a cause that the user knows of. */
  stop(cause: unknown): Error {
    this.failure ??= new Error(`Carrel's extensions are not running: ${messageOf(cause)}`);
    this.catalogue.forget();
    void this.#discard();
    this.binding?.mirror.sync();
    return this.failure;
  }

  /** Has the next event open a new session. To the extensions that ran before, that is a reload. */
  startOver(): void {
    if (this.session) this.#reason = "reload";
    this.failure = undefined;
    this.#started = undefined;
  }

  /** Loads the extensions again, and reloads the session in place if the one with this name now loads. */
  async loadMissing(name: string): Promise<void> {
    const { session } = this;
    if (!session) return;
    const build = await this.catalogue.rebuild(session.extensions, this.#use());
    const still = build.missing.find(({ extension }) => extension === name);
    if (still) throw new Error(still.message);
    await reload(session, build.extensions);
    this.catalogue.accept(build);
    this.#hold(build.missing);
  }

  /** For the agent's `beforeStart`. After the server has died, there is nothing to wait for. */
  async beforeStart(session: Session): Promise<void> {
    await this.#onStaged?.(session);
  }

  #use(): Use {
    const cwd = this.options.origin?.root ?? this.#cwd;
    const { unconfined } = this.options;
    return { cwd, except: unconfined && (() => unconfined(cwd)) };
  }

  #alarm(cause: string): void {
    this.reports.alarm(`${cause}\nPrompts and tool calls are held back. Mend that, and then run /reload.`);
  }

  #hold(missing: Missing[]): void {
    this.recovering.missing = missing;
    for (const { message } of missing) this.#alarm(message);
    this.binding?.mirror.sync();
  }

  async #open(): Promise<void> {
    const { catalogue, reports } = this;
    const { namespace, variables, agentDir } = this.options;
    const flags = this.options.flags ?? commandLineFlags();
    const isReload = this.#reason === "reload";
    const build = await (isReload ? catalogue.rebuild([], this.#use()) : catalogue.current(this.#use()));
    if (this.#isStrict && build.missing.length > 0) throw new CarrelError("load", build.missing[0].message);
    for (const warning of build.warnings) reports.warn(warning);
    this.events = (await catalogue.host.info()).events;
    const { cwd } = this.#use();
    const options = { namespace, variables, flags, agentDir, cwd, startReason: this.#reason };
    const parts = { extensions: build.extensions, tools: this.reservedTools(), agent: createAgent(this) };
    const open = (): Promise<Session> =>
      catalogue.host.open({ ...options, ...parts, toolMap: "pi", partial: !this.#isStrict });
    await this.#stageWith(open, () => true);
    this.#hold(build.missing);
    if (isReload) catalogue.accept(build);
  }

  async #stageReload(session: Session, isFor: Stage["isFor"]): Promise<void> {
    const lastGood = session.extensions;
    let trial: Trial | undefined;
    try {
      const build = await this.catalogue.rebuild(lastGood, this.#use());
      trial = { build, lastGood };
      await this.#stageWith(() => reload(session, build.extensions), isFor, trial);
      for (const warning of build.warnings) this.reports.warn(warning);
      this.#hold(build.missing);
    } catch (error) {
      await this.#stageWith(() => reload(session, lastGood), isFor);
      this.#keptLastGood(trial, messageOf(error));
    }
  }

  /** The last good build lacks any guard that the user has added since. */
  #keptLastGood(trial: Trial | undefined, cause: string): void {
    this.reports.warn(keptLastGood(cause));
    if (!trial) return;
    const isNew = ({ name }: Extension): boolean => !trial.lastGood.some((each) => each.name === name);
    const added = trial.build.extensions.filter((each) => each.required && isNew(each));
    const missing = added.map(({ name }) => ({
      extension: name,
      message: `extension \`${name}\` is required, and has not started: ${cause}`,
    }));
    this.#hold([...trial.build.missing, ...missing]);
  }

  /** Runs `advance` as far as `beforeStart`. */
  async #stageWith(advance: () => Promise<unknown>, isFor: Stage["isFor"], trial?: Trial): Promise<void> {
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
    // The factory may have been run for another user's session, which their choices do not bind.
    if (this.#stage && !this.#stage.isFor(context)) this.recovering.beginEpoch("reload");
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
        this.#keptLastGood(stage.trial, error.message);
      }
    }
    this.#isStrict = false;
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
    // It may be on its way out with its server, and Pi must be able to go on or quit all the same.
    await session
      ?.dispose()
      .catch((error) => this.reports.warn(`a session did not end: ${messageOf(error)}`));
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
