import type { Agent, QueuedTurn } from "./agent.ts";
import { Attachment } from "./attachment.ts";
import type { Addressed, Method, Params, Result } from "./connection.ts";
import { CarrelError } from "./error.ts";
import type { Extension } from "./extension.ts";
import { WITHOUT_ANSWER } from "./generated/methods.ts";
import type { Server } from "./server.ts";
import { Turn } from "./turn.ts";
import type {
  BashRequest,
  CallOptions,
  Compaction,
  EmitOptions,
  Fields,
  Outcome,
  Registrations,
  Replacement,
  SessionGrants,
  SessionSettings,
  SessionState,
  SessionStatistics,
  TerminalEvent,
  ToolCall,
  Verdict,
} from "./types.ts";

export interface SessionOptions extends SessionState, SessionSettings {
  /** Handlers run in this order. By default they are those in the host's configuration. */
  extensions?: readonly Extension[] | undefined;
  agent?: Agent | undefined;
}

export interface ReplaceOptions extends Pick<Params<"session/replace">, "whenBusy" | "targetSessionFile"> {
  /** For a reload, the extensions to start in place of those that run. */
  extensions?: readonly Extension[] | undefined;
}

/**
 * One conversation, with its own instance of each extension.
 *
 * If the server dies, its calls fail as `exited`. The next call opens it again, with new instances
 * whose `session_start` has the reason `restart`. Their guards have lost their state, and allow nothing
 * until the agent's `recover` agrees to that or the session is reloaded.
 */
export class Session {
  readonly #server: Server;
  readonly #attachment: Attachment;

  private constructor(server: Server, options: SessionOptions) {
    this.#server = server;
    this.#attachment = new Attachment(server, options, (...call) => this.#hear(...call));
  }

  /** Use `Host.open`. */
  static async open(server: Server, options: SessionOptions): Promise<Session> {
    const session = new Session(server, options);
    await session.#attachment.connect();
    return session;
  }

  /** Starts at 1 in each server, and advances on reload, new, fork and switch. */
  get epoch(): number {
    return this.#attachment.epoch;
  }

  get extensions(): readonly Extension[] {
    return this.#attachment.extensions;
  }

  /** What the extensions offer now. */
  get registrations(): Registrations {
    return this.#attachment.registrations;
  }

  get name(): string | null {
    return this.#attachment.state.name ?? null;
  }

  /** Whether any extension handles this event, so that its payload is worth building. */
  isSubscribed(event: string): boolean {
    return this.registrations.events.some((subscription) => subscription.event === event);
  }

  /** Opens it again now if its server has died, so that `registrations` are those that will answer. */
  async reopen(): Promise<void> {
    await this.#attachment.connect();
  }

  /** Replaces the parts of the state that are given. Every later call sees them. */
  update(state: SessionState): void {
    this.#attachment.update(state);
  }

  /** Begins a turn, once the turns before it and any replacement are done. */
  turn({ signal }: CallOptions = {}): Promise<Turn> {
    return this.#begin(this.#server.nextId(), signal);
  }

  /** Sends an event that belongs to no turn. If the event has a guard, treat a rejection as `stopped`. */
  async emit(event: string, payload: object = {}, options?: EmitOptions): Promise<Outcome> {
    if (!this.#attachment.live) await this.#attachment.connect();
    return this.#attachment.sharing.emit(undefined, event, payload, options);
  }

  /** As `Turn.gate`, for an agent that runs its own turns and holds none here. Treat a rejection as a block. */
  gate(call: ToolCall, options?: CallOptions): Promise<Verdict> {
    return this.#request("session/gate", { call }, options);
  }

  runCommand(name: string, args = "", options?: CallOptions): Promise<void> {
    return this.#request("session/runCommand", { name, arguments: args }, options);
  }

  completeCommand(name: string, prefix: string, options?: CallOptions): Result<"session/completeCommand"> {
    return this.#request("session/completeCommand", { name, prefix }, options);
  }

  runShortcut(key: string, options?: CallOptions): Promise<void> {
    return this.#request("session/runShortcut", { key }, options);
  }

  /** Runs a shell command through the `operations` of a `user_bash` result. Its output is progress under `callId`. */
  runBash(
    operations: unknown,
    callId: string,
    request: BashRequest,
    options?: CallOptions,
  ): Result<"session/runBash"> {
    return this.#request("session/runBash", { operations, callId, request }, options);
  }

  /** Queues an event for an instance's views. It rejects once that instance, or its server, has ended. */
  async sendToTerminal(client: string, event: TerminalEvent): Promise<void> {
    if (!this.#attachment.live) throw new CarrelError("exited", "the session's server has ended");
    await this.#request("terminal/send", { client, event });
  }

  /** Runs the `provider` hook of an extension in `registrations.offers`. */
  runProvider(extension: string, payload: Fields, options?: CallOptions): Promise<unknown> {
    return this.#request("session/runProvider", { extension, payload }, options);
  }

  /** Queues a bus message for the extensions whose grants name this channel. */
  publish(channel: string, data: unknown): Promise<void> {
    return this.#request("session/publish", { channel, data });
  }

  /** Gives the name that stands once the extensions have had their say. */
  rename(name: string): Promise<string | null> {
    return this.#request("session/rename", { name });
  }

  /** Gives the new entry, or null if an extension cancelled it. */
  compact(compaction: Compaction = {}, options?: CallOptions): Promise<Fields | null> {
    return this.#request("session/compact", { ...compaction }, options);
  }

  /** Gives false if an extension cancelled it. */
  navigate(targetId: string, options: Fields = {}): Promise<boolean> {
    return this.#request("session/navigate", { targetId, options });
  }

  async reload(extensions?: readonly Extension[]): Promise<void> {
    await this.replace({ type: "reload" }, { extensions });
  }

  /** Ends this epoch and begins the next. If a new instance fails to activate, the old ones go on. */
  async replace(replacement: Replacement, options: ReplaceOptions = {}): Result<"session/replace"> {
    const { whenBusy, extensions, targetSessionFile } = options;
    const connection = await this.#attachment.connect();
    const ids =
      extensions &&
      (await Promise.all(extensions.map((each) => this.#server.extensions.idIn(connection, each))));
    const { epoch, id, variables } = this.#attachment;
    this.#attachment.isLeaving = replacement.type === "new" || replacement.type === "switch";
    try {
      return await connection.request("session/replace", {
        session: id,
        replacement,
        whenBusy,
        extensions: ids,
        targetSessionFile,
        variables,
      });
    } finally {
      if (extensions && this.epoch !== epoch) this.#attachment.extensions = [...extensions];
    }
  }

  /** Aborts the running turn or compaction. */
  abort(): void {
    this.#attachment.live?.notify("session/abort", { session: this.#attachment.id });
  }

  /** Waits until nothing that extensions have asked for is outstanding. */
  settled(options?: CallOptions): Promise<void> {
    return this.#request("session/settled", {}, options);
  }

  /** What an extension is allowed and denied now, with its project's grants and the user's answers. */
  grants(extension: string): Promise<SessionGrants> {
    return this.#request("session/grants", { extension });
  }

  /** What this agent cannot offer the extensions as they are registered now. Stop if any is `refused`. */
  gaps(agent: Params<"session/gaps">["agent"]): Result<"session/gaps"> {
    return this.#request("session/gaps", { agent });
  }

  statistics(): Promise<SessionStatistics> {
    return this.#request("session/statistics", {});
  }

  /** Aborts what is running, sends `session_shutdown`, and ends the instances. It may be repeated. */
  dispose(): Promise<void> {
    return this.#attachment.dispose();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  #request<Name extends Method>(method: Name, params: Addressed<Name>, options?: CallOptions): Result<Name> {
    params.session = this.#attachment.id;
    const live = this.#attachment.live;
    if (live) return live.request(method, params, options?.signal);
    return this.#attachment
      .connect()
      .then((connection) => connection.request(method, params, options?.signal));
  }

  async #begin(id: string, signal?: AbortSignal): Promise<Turn> {
    const connection = this.#attachment.live ?? (await this.#attachment.connect());
    const turn = new Turn(connection, this.#attachment.sharing, this.#attachment.id, id);
    try {
      await connection.request("turn/begin", { session: this.#attachment.id, turn: id }, signal);
    } catch (error) {
      // It may have begun just as it was cancelled.
      turn.end();
      throw error;
    }
    return turn;
  }

  async #hear(method: string, params: Fields, signal?: AbortSignal): Promise<unknown> {
    const { agent } = this.#attachment;
    const handler = agent[method as keyof Agent] as
      | ((params: Fields, signal?: AbortSignal) => unknown)
      | undefined;
    const queued = params.queuedTurn as string | undefined;
    const turn: QueuedTurn | undefined = queued ? { begin: () => this.#begin(queued) } : undefined;
    const answer = await handler?.call(agent, { ...params, session: this, turn }, signal);
    return WITHOUT_ANSWER.has(method) ? null : answer;
  }
}
