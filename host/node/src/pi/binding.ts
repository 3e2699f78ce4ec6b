// Pi's side of one epoch: one run of the factory, and the session that it then serves.

import type { ExtensionAPI, ExtensionContext, SessionShutdownEvent } from "@earendil-works/pi-coding-agent";
import { CarrelError } from "../error.ts";
import type { Session } from "../session.ts";
import type { FlagValue, SessionState } from "../types.ts";
import { Commands } from "./commands.ts";
import type { PiEvent } from "./events.ts";
import { Idleness } from "./idleness.ts";
import type { Link } from "./link.ts";
import { Mirror } from "./mirror.ts";
import { Naming } from "./naming.ts";
import { shared } from "./shared.ts";
import { ShellVariables } from "./shell-variables.ts";
import { Tools } from "./tools.ts";

const SHARED_LOADER =
  "two Pi sessions share one loader, and would share these extensions; give each its own, or use createSandboxedRuntime";
const ABANDONED = "Pi has disposed this session, or another that shares its loader";

/** What is read from a context ahead, because its getters throw once Pi has disposed the session. */
export type View = Pick<ExtensionContext, "ui" | "hasUI" | "mode" | "sessionManager" | "modelRegistry"> & {
  context: ExtensionContext;
};

export class Binding {
  readonly pi: ExtensionAPI;
  readonly link: Link;
  readonly idleness: Idleness;
  readonly naming: Naming;
  readonly tools: Tools;
  readonly commands: Commands;
  readonly mirror: Mirror;
  /** A running `before_agent_start`, whose system prompt has the handlers' changes. */
  starting: { event: PiEvent; context: ExtensionContext } | undefined;
  /** Why nothing more of this run may be sent to the model. */
  stoppedBy: string | undefined;
  /** Whether Pi is waiting for the extensions to start. */
  isStarting = false;
  readonly #ending = new AbortController();
  readonly shellVariables = new ShellVariables(this.#ending.signal);
  #view: View | undefined;
  #endedBy: SessionShutdownEvent["reason"] | undefined;
  #sentState = "";

  constructor(pi: ExtensionAPI, link: Link) {
    this.pi = pi;
    this.link = link;
    this.idleness = new Idleness(this);
    this.naming = new Naming(this);
    this.tools = new Tools(this);
    this.commands = new Commands(this);
    this.mirror = new Mirror(this);
  }

  get view(): View {
    if (!this.#view) throw new Error("Pi has not started the session");
    return this.#view;
  }

  /** The session, if it has been let start and is still this binding's. */
  get running(): Session | undefined {
    return this.link.isReleased && !this.#endedBy ? this.link.session : undefined;
  }

  /** Fires when Pi shuts the session down. */
  get ended(): AbortSignal {
    return this.#ending.signal;
  }

  /** The binding that answers for this one's handlers: itself, or the one that a reload put in its place. */
  get current(): Binding {
    const next = this.link.binding;
    const isSame = this.#view && next && next.#view?.sessionManager === this.#view.sessionManager;
    return this.#endedBy === "reload" && isSame ? next : this;
  }

  /** Whether Pi still uses this binding's `pi` and contexts. */
  get isActive(): boolean {
    return !this.#endedBy && !this.isAbandoned;
  }

  /** Whether Pi has disposed the session with no `session_shutdown`. */
  get isAbandoned(): boolean {
    return !this.#endedBy && this.isStale;
  }

  /** Whether its `pi` and contexts throw. */
  get isStale(): boolean {
    try {
      this.pi.getFlag("");
      return false;
    } catch {
      return true;
    }
  }

  /** The factory's work. It never fails, since Pi would then run without the gates. */
  async load(reason?: string): Promise<void> {
    const { pi, link } = this;
    await link.prepare(this, reason);
    pi.on("session_start", async (event, context) => {
      this.isStarting = true;
      // The link has told the user of a failure.
      await this.enter(context, event.reason).catch(() => {});
      this.isStarting = false;
    });
    pi.on("session_shutdown", (event, context) => this.#shutDown(event, context));
    pi.on("session_info_changed", () => this.naming.heard());
    this.commands.registerOwn();
    link.terminal.registerRenderers(pi);
    this.mirror.sync();
  }

  /** The started session. Pi's SDK sends no `session_start` unless asked, so any event starts it. */
  async enter(context: ExtensionContext, reason?: string): Promise<Session> {
    if (this.#endedBy) return this.#successor();
    if (this.isAbandoned) throw new CarrelError("disposed", ABANDONED);
    this.#see(context);
    const session = await this.link.start(context, () => this.#startingState(), reason);
    if (this.#endedBy) return this.#successor();
    if (this.link.failure) throw this.link.failure;
    this.idleness.refresh();
    return session;
  }

  /** Tells Carrel of changes that Pi has no event for. */
  refresh(): void {
    const { running } = this;
    if (!running || this.isAbandoned) return;
    const state = this.#state();
    const text = JSON.stringify(state);
    if (text !== this.#sentState) running.update(state);
    this.#sentState = text;
  }

  /** Pi runs a prompt that arrives during a reload with the old handlers. They wait, and serve the new epoch. */
  async #successor(): Promise<Session> {
    if (this.#endedBy === "reload") {
      await this.link.resumed();
      const next = this.current;
      if (next !== this) return next.enter(next.view.context);
    }
    throw new CarrelError("disposed", "Pi is leaving this session");
  }

  #see(context: ExtensionContext): void {
    const { ui, hasUI, sessionManager, modelRegistry, mode } = context;
    if (this.#view && this.#view.sessionManager !== sessionManager) {
      this.link.recovering.giveUp();
      throw this.link.fail(SHARED_LOADER);
    }
    if (this.#view?.ui === ui) return;
    this.#view = { context, ui, hasUI, mode, sessionManager, modelRegistry };
    shared.isDrawing ||= mode === "tui";
    this.link.terminal.use(mode === "tui" ? ui : undefined);
    this.link.reports.speakThrough(this);
    this.refresh();
  }

  #startingState(): SessionState {
    // The session that starts may not be the one that the factory saw.
    this.mirror.sync();
    return { ...this.#state(), name: this.naming.begin(), idle: this.idleness.begin() };
  }

  #state(): SessionState {
    const { pi, link } = this;
    const { context, sessionManager, hasUI } = this.view;
    const flags: Record<string, FlagValue> = {};
    for (const { name } of link.session?.registrations.flags ?? []) {
      const value = link.options.flags?.[name] ?? pi.getFlag(name);
      if (value !== undefined) flags[name] = value;
    }
    const [id, file] = [sessionManager.getSessionId(), sessionManager.getSessionFile()];
    const info = { id, file, hasUI, mode: context.mode, projectTrusted: context.isProjectTrusted() };
    const present = pi.getAllTools().map(({ name }) => name);
    return { info, flags, tools: link.reservedTools(present.filter((name) => !this.tools.provides(name))) };
  }

  async #shutDown(event: SessionShutdownEvent, context: ExtensionContext): Promise<void> {
    if (this.#endedBy) return;
    this.idleness.refresh();
    this.#endedBy = event.reason;
    this.#ending.abort();
    // Pi clears the screen for the next session, so what there is to say waits for that.
    if (event.reason !== "quit") this.link.reports.speakThrough(undefined);
    await this.link.follow(event, context);
  }
}
