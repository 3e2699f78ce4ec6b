// `http.request`. The host sends a request whole, so it leaves when `end` is called.

import { IncomingMessage, SOURCE } from "../http/incoming.ts";
import { HEADER_PAIRS, OutgoingMessage, type Value } from "../http/outgoing.ts";
import { urlToHttpOptions } from "../modules/url.ts";
import { ATTACH, Socket, TARGET, TLS } from "../net/socket.ts";
import { URL } from "../web/url.ts";
import { Buffer, toBytes } from "./buffer.ts";
import { concatenate } from "./bytes.ts";
import { abortError, coded } from "./errors.ts";
import { type Exchange, exchange, HOST_CONNECTS } from "./exchange.ts";
import { locate } from "./machine.ts";
import { notAvailable } from "./missing.ts";
import { nextTick, runTask } from "./ticks.ts";
import { setTimeout, type Timeout } from "./timers.ts";

type Done = (error?: Error | null) => void;

interface Options {
  protocol?: string;
  host?: string;
  hostname?: string;
  port?: number | string;
  path?: string;
  socketPath?: string;
  method?: string;
  auth?: string;
  headers?: Record<string, Value>;
  timeout?: number;
  agent?: false | { options?: Record<string, unknown>; proxy?: unknown; connect?: unknown };
  signal?: AbortSignal;
  createConnection?: (options: object) => unknown;
}

/** Ignoring one of these would send the request somewhere else, or trust someone else. */
const NEEDS_A_SOCKET = ["localAddress", "ca", "cert", "key", "pfx", "lookup", "checkServerIdentity"];

const asksForWebSocket = (request: OutgoingMessage): boolean =>
  String(request.getHeader("upgrade")).toLowerCase() === "websocket";

/** The `ws` package brings a function that only connects to the request's own host, as the host would. */
function connectsAsUsual(protocol: string, options: Options): boolean {
  const socket = options.createConnection?.({ ...options, path: undefined });
  if (!(socket instanceof Socket)) return false;
  // It would not have connected before the next tick.
  socket.destroy();
  return (
    socket[TARGET]?.host === (options.hostname || options.host) &&
    socket[TARGET]?.port === Number(options.port) &&
    Boolean(socket[TLS]) === (protocol === "https:")
  );
}

/** An agent may carry the same options, or be there to reach a proxy. */
function optionNeedingSocket(protocol: string, options: Options): string | undefined {
  const agent = options.agent || {};
  if (agent.proxy || typeof agent.connect === "function") return "agent";
  if (options.createConnection && !connectsAsUsual(protocol, options)) return "createConnection";
  return NEEDS_A_SOCKET.find((name) => Reflect.get(options, name) || agent.options?.[name]);
}

export class ClientRequest extends OutgoingMessage {
  readonly method: string;
  readonly protocol: string;
  readonly host: string;
  readonly path: string;
  aborted = false;
  readonly #url: string;
  readonly #socketPath: string | undefined;
  readonly #body: Uint8Array[] = [];
  readonly #controller = new AbortController();
  #response: IncomingMessage | undefined;
  #timer: Timeout | undefined;

  constructor(protocol: string, options: Options) {
    super({ autoDestroy: false });
    if (options.protocol && options.protocol !== protocol) {
      throw coded(
        TypeError,
        "ERR_INVALID_PROTOCOL",
        `Protocol "${options.protocol}" not supported. Expected "${protocol}"`,
      );
    }
    const impossible = optionNeedingSocket(protocol, options);
    if (impossible) throw notAvailable(`The request option ${impossible}`, HOST_CONNECTS);
    this.method = options.method?.toUpperCase() ?? "GET";
    this.protocol = protocol;
    this.host = options.hostname || options.host || "localhost";
    this.path = options.path || "/";
    const host = this.host.split(":").length > 2 ? `[${this.host}]` : this.host;
    this.#url = `${protocol}//${host}${options.port ? `:${options.port}` : ""}${this.path.replace(/^\/?/, "/")}`;
    const socketPath = options.socketPath ?? (options.agent ? options.agent.options?.socketPath : undefined);
    this.#socketPath = socketPath ? locate(String(socketPath)) : undefined;
    if (options.auth) this.setHeader("authorization", `Basic ${toBytes(options.auth).toBase64()}`);
    for (const [name, value] of Object.entries(options.headers ?? {})) this.setHeader(name, value);
    if (options.timeout) this.setTimeout(options.timeout);
    const { signal } = options;
    const abort = (): void => void this.destroy(abortError(signal));
    if (signal?.aborted) nextTick(abort);
    signal?.addEventListener("abort", abort);
    this.once("close", () => signal?.removeEventListener("abort", abort));
  }

  /** As in Node, this tells of a silence, and leaves it to the listener to end the request. */
  setTimeout(delay: number, callback?: () => void): this {
    if (callback) this.once("timeout", callback);
    this.#timer?.close();
    this.#timer = delay > 0 ? setTimeout(() => this.emit("timeout"), delay) : undefined;
    return this;
  }

  /** The host sends without delay, and probes an idle connection, whatever is set here. */
  setNoDelay(): void {}

  setSocketKeepAlive(): void {}

  abort(): void {
    this.aborted = true;
    this.destroy();
  }

  override _write(chunk: Buffer, _encoding: string, done: Done): void {
    this.#body.push(toBytes(chunk).slice());
    done();
  }

  override _final(done: Done): void {
    const upgrade = this.getHeader("upgrade");
    const socketPath = this.#socketPath;
    if (upgrade && (socketPath || !asksForWebSocket(this))) {
      done(
        notAvailable(`An upgrade to ${upgrade}`, "only a request to a host can be upgraded, to a WebSocket"),
      );
      return;
    }
    const request = {
      method: this.method,
      url: this.#url,
      headers: this[HEADER_PAIRS](),
      body: concatenate(this.#body.splice(0)),
      followRedirects: false,
    };
    this.headersSent = true;
    exchange(
      request,
      this.#controller.signal,
      socketPath ? { socketPath } : upgrade ? "web-socket" : "plain",
    ).then(
      (answer) => runTask(() => this.#respond(answer)),
      (error) => this.destroy(error),
    );
    done();
  }

  #respond(answer: Exchange): void {
    if (this.destroyed) {
      answer.channel?.close();
      return;
    }
    this.#timer?.refresh();
    const response = new IncomingMessage()[SOURCE]({
      headers: answer.headers,
      read: () => answer.read().finally(() => this.#timer?.refresh()),
      close: () => {
        answer.close();
        this.destroy();
      },
      setTimeout: (delay) => void this.setTimeout(delay, () => response.emit("timeout")),
    });
    response.statusCode = answer.status;
    response.statusMessage = answer.reason;
    this.#response = response;
    if (!answer.channel) {
      if (!this.emit("response", response)) response.resume();
      return;
    }
    const socket = new Socket()[ATTACH](answer.channel);
    Object.assign(response, { socket, complete: true });
    if (!this.emit("upgrade", response, socket, Buffer.alloc(0))) socket.destroy();
    this.destroy();
  }

  override _destroy(error: Error | null, done: Done): void {
    this.#timer?.close();
    this.#controller.abort();
    if (this.#response && !this.#response.complete)
      this.#response.destroy(coded(Error, "ECONNRESET", "aborted"));
    done(error ?? (this.#response ? null : coded(Error, "ECONNRESET", "socket hang up")));
  }
}

/** Takes `(url?, options?, callback?)`. */
export function request(protocol: string, args: unknown[]): ClientRequest {
  const optionsOf = (arg: unknown): unknown =>
    typeof arg === "string" || arg instanceof URL ? urlToHttpOptions(new URL(arg)) : arg;
  const callback = args.find((arg) => typeof arg === "function") as (() => void) | undefined;
  const outgoing = new ClientRequest(
    protocol,
    Object.assign({}, ...args.filter((arg) => arg !== callback).map(optionsOf)),
  );
  return callback ? outgoing.once("response", callback) : outgoing;
}
