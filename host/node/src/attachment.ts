// A session's presence in the server: opening it, hearing from it, and opening it again in the next
// server if that one dies.

import { once } from "node:events";
import { resolve } from "node:path";
import { type Agent, answersOf } from "./agent.ts";
import type { Connection, Listener, Params } from "./connection.ts";
import { CarrelError, hasKind } from "./error.ts";
import { type Extension, notLoaded } from "./extension.ts";
import type { Server } from "./server.ts";
import type { SessionOptions } from "./session.ts";
import { Sharing } from "./sharing/index.ts";
import type { Fields, Registrations, SessionState } from "./types.ts";

const NOTHING: Registrations = {
  extensions: [],
  tools: [],
  commands: [],
  flags: [],
  shortcuts: [],
  events: [],
  channels: [],
};

export class Attachment {
  readonly id: string;
  readonly agent: Agent;
  readonly state: SessionState;
  extensions: readonly Extension[];
  epoch = 0;
  registrations = NOTHING;
  /** Whether the next epoch is of another conversation, which has no use for this one's messages. */
  isLeaving = false;
  readonly #server: Server;
  readonly #listener: Listener;
  readonly #params: Params<"session/open">;
  /** Where `session/open` has been sent. */
  #connection: Connection | undefined;
  #sharing: Sharing | undefined;
  /** Whether its extensions have registered there, after which it takes requests. */
  #hasRegistered = false;
  #opening: Promise<Connection> | undefined;
  #isDisposed = false;
  readonly #variables: SessionOptions["variables"];

  constructor(server: Server, options: SessionOptions, listener: Listener) {
    const { agent = {}, extensions = [], cwd, info, flags, idle, name, tools, ...rest } = options;
    this.id = server.nextId();
    this.agent = agent;
    this.state = { info, flags, idle, name, tools };
    this.extensions = [...extensions];
    this.#server = server;
    this.#listener = listener;
    this.#variables = options.variables;
    const folders = { cwd: resolve(cwd ?? "."), agentDir: options.agentDir && resolve(options.agentDir) };
    this.#params = { ...rest, ...folders, answers: answersOf(agent) };
  }

  /** For instances that start now. The server's own are the process's of when it was started. */
  get variables(): Record<string, string> {
    return this.#variables ?? (process.env as Record<string, string>);
  }

  /** The connection on which it takes requests now, if there is one. */
  get live(): Connection | undefined {
    return this.#hasRegistered && !this.#connection?.error ? this.#connection : undefined;
  }

  /** What the server that it was last opened in keeps for it. */
  get sharing(): Sharing {
    if (!this.#sharing) throw new CarrelError("disposed", "the session has been disposed");
    return this.#sharing;
  }

  async connect(): Promise<Connection> {
    this.#checkOpen();
    if (this.live) return this.live;
    this.#opening ??= this.#open().finally(() => {
      this.#opening = undefined;
    });
    return this.#opening;
  }

  update(state: SessionState): void {
    Object.assign(this.state, state);
    this.#connection?.notify("session/update", { ...state, session: this.id });
  }

  async dispose(): Promise<void> {
    this.#isDisposed = true;
    this.#hasRegistered = false;
    try {
      await this.#connection?.request("session/dispose", { session: this.id });
    } catch (error) {
      if (!hasKind(error, "exited")) throw error;
    } finally {
      this.#detach();
    }
  }

  #checkOpen(): void {
    if (this.#isDisposed) throw new CarrelError("disposed", "the session has been disposed");
  }

  #detach(): void {
    this.#connection?.listeners.delete(this.id);
    this.#connection = undefined;
    this.#sharing = undefined;
    this.#hasRegistered = false;
  }

  async #open(): Promise<Connection> {
    const isRestart = this.epoch > 0;
    this.#detach();
    const connection = await this.#server.connect();
    const extensions: number[] = [];
    for (const extension of this.extensions) extensions.push(...(await this.#load(connection, extension)));
    this.#checkOpen();
    this.#connection = connection;
    this.#sharing = new Sharing(connection, this.id);
    connection.listeners.set(this.id, (method, params, signal) => this.#hear(method, params, signal));
    // The agent is at work by now, so one extension that fails must not take the others with it.
    const restart = isRestart ? { startReason: "restart", partial: true } : {};
    const params = { ...this.#params, ...this.state, ...restart, extensions, variables: this.variables };
    try {
      await connection.request("session/open", { ...params, session: this.id, marker: this.sharing.marker });
    } catch (error) {
      this.#detach();
      throw error;
    }
    for (const extension of isRestart ? this.registrations.extensions : []) {
      this.agent.report?.({ report: { type: "restarted", extension } });
    }
    return connection;
  }

  /** Its number, or nothing if the session may go on without one that no longer loads. */
  async #load(connection: Connection, extension: Extension): Promise<number[]> {
    try {
      return [await this.#server.extensions.idIn(connection, extension)];
    } catch (error) {
      if (extension.required || !hasKind(error, "load", "notFound")) throw error;
      this.agent.report?.({ report: notLoaded(extension.name, error.message) });
      return [];
    }
  }

  #hear(method: string, params: Fields, signal?: AbortSignal): unknown {
    if (method === "nameChanged") this.state.name = params.name as string | null;
    if (method === "registrationsChanged") {
      if (this.isLeaving && this.epoch !== params.epoch) this.sharing.clear();
      this.epoch = params.epoch as number;
      this.registrations = params.registrations as Registrations;
      this.#hasRegistered = !this.#isDisposed;
    }
    if (method === "shareRefused") this.sharing.clear();
    const answer = this.#listener(method, params, signal);
    if (method === "entries" || method === "entry") {
      const { sharing } = this;
      return Promise.resolve(answer).then((value) => sharing.answer(`${params.selection ?? method}`, value));
    }
    if (method !== "beforeStart" || !signal) return answer;
    // An agent may wait here for a start that never comes, as Pi does with `--help`.
    return this.#connection?.excusing(Promise.race([answer, once(signal, "abort").then(() => null)]));
  }
}
