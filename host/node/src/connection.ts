// JSON-RPC with one server process, in both directions.

import { Child, type ChildOptions } from "./child.ts";
import { CarrelError, hasKind, messageOf } from "./error.ts";
import type { Methods } from "./generated/methods.ts";
import type { Fields, RpcError, ServerInfo } from "./types.ts";
import { Watchdog } from "./watchdog.ts";

const PROTOCOL = 1;
const CANCEL = "$/cancelRequest";
const AGENT = "agent/";
const FAILED = -32000;
/** No other request has this number, so the response is ignored. */
const PING = { jsonrpc: "2.0", id: 0, method: "host/statistics" };
/** Past this many characters, what waits for the next message is sent without it. */
const LONGEST_AHEAD = 64 * 1024;

export type Method = keyof Methods;
export type Params<Name extends Method> = Methods[Name]["params"];
/** A method without a result answers null, which is of no use to the caller. */
export type Result<Name extends Method> = Promise<
  Methods[Name]["result"] extends null ? void : Methods[Name]["result"]
>;
export type Addressed<Name extends Method> = Params<Name> & { session?: string; turn?: string };

export interface HostOptions extends ChildOptions, Omit<Params<"initialize">, "protocol"> {}

interface Incoming {
  id?: number | null;
  method?: string;
  params: Fields;
  result?: unknown;
  error?: RpcError;
}

interface Pending {
  resolve(result: unknown): void;
  reject(error: CarrelError): void;
}

/** Takes the server's calls for one session. `signal` is there if the call wants an answer. */
export type Listener = (method: string, params: Fields, signal?: AbortSignal) => unknown;

export class Connection {
  readonly ready: Promise<ServerInfo>;
  readonly listeners = new Map<string, Listener>();
  /** Set when the server has gone. */
  error: CarrelError | undefined;
  /** The most bytes that the server keeps for one session. */
  largestShared = Number.POSITIVE_INFINITY;
  readonly #child: Child;
  readonly #pending = new Map<number, Pending>();
  readonly #answering = new Map<number, AbortController>();
  readonly #watchdog = new Watchdog({
    isAwaited: () => this.#pending.size > 0,
    ping: () => this.#send(PING),
    onStuck: (seconds) => {
      const message = `\`carrel serve\` did not answer for ${seconds} seconds, and was killed`;
      this.#fail(new CarrelError("exited", message));
      this.#child.kill();
    },
  });
  #ahead = "";
  #excused = 0;
  #lastId = 0;
  #longestMessage = Number.POSITIVE_INFINITY;

  constructor(options: HostOptions) {
    this.#child = new Child(
      options,
      (line) => this.#receive(line),
      () => this.#watchdog.heard(),
    );
    void this.#child.exited.then((error) => this.#fail(error));
    this.ready = this.#shakeHands(options);
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  async #shakeHands({ events }: HostOptions): Promise<ServerInfo> {
    try {
      const info = await this.request("initialize", { protocol: PROTOCOL, events });
      this.#longestMessage = info.maxMessageSize;
      this.largestShared = info.maxSharedSize;
      return info;
    } catch (error) {
      this.#fail(error as CarrelError);
      await this.#child.close();
      throw error;
    }
  }

  /** `params` may be JSON already. */
  request<Name extends Method>(
    method: Name,
    params: Addressed<Name> | string,
    signal?: AbortSignal,
  ): Result<Name> {
    if (signal) return this.#cancellable(method, params, signal);
    return new Promise((resolve, reject) => {
      if (this.error) throw this.error;
      const id = ++this.#lastId;
      const json = typeof params === "string" ? params : JSON.stringify(params);
      this.#sendLine(`{"jsonrpc":"2.0","id":${id},"method":"${method}","params":${json}}`);
      this.#pending.set(id, { resolve, reject });
      this.#watchdog.start();
      this.#holdIfNeeded();
    });
  }

  #cancellable<Name extends Method>(
    method: Name,
    params: Addressed<Name> | string,
    signal: AbortSignal,
  ): Result<Name> {
    const cancelled = (): CarrelError => new CarrelError("cancelled", "the request was cancelled");
    if (signal.aborted) return Promise.reject(cancelled());
    const response = this.request(method, params);
    const id = this.#lastId;
    // The caller is released here and now, so that an abort works even on a server that is stuck.
    const cancel = (): void => {
      this.notify(CANCEL, { id });
      this.#take(id)?.reject(cancelled());
    };
    signal.addEventListener("abort", cancel);
    return response.finally(() => signal.removeEventListener("abort", cancel));
  }

  notify<Name extends Method>(method: Name, params: Addressed<Name>): void {
    if (!this.error) this.#send({ jsonrpc: "2.0", method, params });
  }

  /** Sends a notification, whose parameters are JSON already, in one write with the next message. */
  notifyAhead(method: Method, params: string): void {
    if (this.error) return;
    this.#ahead += `{"jsonrpc":"2.0","method":"${method}","params":${params}}\n`;
    if (this.#ahead.length > LONGEST_AHEAD) this.#write("");
  }

  /** Until `wait` settles, one request does not keep Node running, because it waits for this process. */
  async excusing<Value>(wait: Promise<Value> | Value): Promise<Value> {
    this.#excused++;
    this.#holdIfNeeded();
    try {
      return await wait;
    } finally {
      this.#excused--;
      this.#holdIfNeeded();
    }
  }

  close(): Promise<void> {
    return this.#child.close();
  }

  #holdIfNeeded(): void {
    this.#child.hold(this.#pending.size > this.#excused);
  }

  #take(id: number): Pending | undefined {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    this.#holdIfNeeded();
    return pending;
  }

  #send(message: object): void {
    this.#sendLine(JSON.stringify(message));
  }

  #sendLine(line: string): void {
    // The server could not say which message it had refused. A UTF-16 unit is at most three bytes.
    if (line.length * 3 > this.#longestMessage && Buffer.byteLength(line) > this.#longestMessage) {
      throw new CarrelError("invalid", `a message to Carrel may have at most ${this.#longestMessage} bytes`);
    }
    this.#write(`${line}\n`);
  }

  #write(text: string): void {
    this.#child.write(this.#ahead + text);
    this.#ahead = "";
  }

  #receive(line: string): void {
    this.#watchdog.heard();
    let message: Incoming;
    try {
      message = JSON.parse(line);
    } catch {
      const printed = JSON.stringify(line.slice(0, 200));
      this.#fail(new CarrelError("exited", `the program printed ${printed}, so it is not \`carrel serve\``));
      void this.#child.close();
      return;
    }
    const { id, method, params, result, error } = message;
    if (method === CANCEL) this.#answering.get(params.id as number)?.abort();
    else if (method !== undefined) void this.#answer(id, method.slice(AGENT.length), params);
    else if (typeof id !== "number") process.emitWarning(`Carrel refused a message: ${error?.message}`);
    else if (!error) this.#take(id)?.resolve(result);
    else this.#take(id)?.reject(new CarrelError(error.data.kind, error.message, error.data.failure));
  }

  async #answer(id: Incoming["id"], method: string, params: Fields): Promise<void> {
    const listener = this.listeners.get(params.session as string);
    if (typeof id !== "number") {
      try {
        await listener?.(method, params);
      } catch (error) {
        process.emitWarning(`an agent's \`${method}\` failed: ${messageOf(error)}`);
      }
      return;
    }
    const controller = new AbortController();
    this.#answering.set(id, controller);
    try {
      if (!listener) throw new Error("the session has been disposed");
      this.#send({ jsonrpc: "2.0", id, result: (await listener(method, params, controller.signal)) ?? null });
    } catch (error) {
      const data = { kind: hasKind(error, "unsupported") ? "unsupported" : "agent" };
      this.#send({ jsonrpc: "2.0", id, error: { code: FAILED, message: messageOf(error), data } });
    } finally {
      this.#answering.delete(id);
    }
  }

  #fail(error: CarrelError): void {
    this.error ??= error;
    for (const id of [...this.#pending.keys()]) this.#take(id)?.reject(this.error);
    for (const controller of this.#answering.values()) controller.abort();
  }
}
