// `http.request`. The host sends a request whole, so it leaves when `end` is called.

import { STATUS_CODES } from "unenv/node/internal/http/constants";
import stream from "../modules/stream.ts";
import { urlToHttpOptions } from "../modules/url.ts";
import { NO_SOCKETS } from "../table.ts";
import { URL } from "../web/url.ts";
import { adopt, toBytes } from "./buffer.ts";
import { concatenate } from "./bytes.ts";
import { abortError, coded } from "./errors.ts";
import { type Exchange, exchange } from "./exchange.ts";
import { notAvailable } from "./missing.ts";
import { nextTick, runTask } from "./ticks.ts";
import { setTimeout, type Timeout } from "./timers.ts";

type Done = (error?: Error | null) => void;
type Value = string | number | string[];

interface Options {
  protocol?: string;
  host?: string;
  hostname?: string;
  port?: number | string;
  path?: string;
  method?: string;
  auth?: string;
  headers?: Record<string, Value>;
  timeout?: number;
  agent?: false | { options?: Record<string, unknown>; proxy?: unknown; connect?: unknown };
  signal?: AbortSignal;
}

/** Ignoring one of these would send the request somewhere else, or trust someone else. */
const NEEDS_A_SOCKET = [
  "socketPath",
  "createConnection",
  "localAddress",
  "ca",
  "cert",
  "key",
  "pfx",
  "lookup",
  "checkServerIdentity",
];

/** An agent may carry the same options, or be there to reach a proxy. */
function optionNeedingSocket(options: Options): string | undefined {
  const agent = options.agent || {};
  if (agent.proxy || typeof agent.connect === "function") return "agent";
  return NEEDS_A_SOCKET.find((name) => Reflect.get(options, name) || agent.options?.[name]);
}

export class IncomingMessage extends stream.Readable {
  readonly httpVersion = "1.1";
  readonly statusCode: number;
  readonly statusMessage: string;
  readonly headers: Record<string, string | string[]> = {};
  readonly rawHeaders: string[];
  complete = false;
  readonly #answer: Exchange;
  readonly #request: ClientRequest;

  constructor(answer: Exchange, request: ClientRequest) {
    super();
    this.#answer = answer;
    this.#request = request;
    this.statusCode = answer.status;
    this.statusMessage = STATUS_CODES[answer.status] ?? "";
    this.rawHeaders = answer.headers.flat();
    for (const [name, pairs] of Map.groupBy(answer.headers, ([name]) => name.toLowerCase())) {
      const values = pairs.map(([, value]) => value);
      this.headers[name] = name === "set-cookie" ? values : values.join(", ");
    }
  }

  setTimeout(delay: number, callback?: () => void): this {
    this.#request.setTimeout(delay, callback);
    return this;
  }

  override _read(): void {
    this.#answer.read().then(
      (piece) => {
        this.complete = piece === null;
        this.#request.noteActivity();
        runTask(() => this.push(piece && adopt(piece)));
      },
      (error) => this.destroy(error),
    );
  }

  override _destroy(error: Error | null, done: Done): void {
    this.#answer.close();
    this.#request.destroy();
    // As in Node, a response that breaks off troubles only those who listen for it.
    done(this.listenerCount("error") > 0 ? error : null);
  }
}

export class ClientRequest extends stream.Writable {
  readonly method: string;
  readonly protocol: string;
  readonly host: string;
  readonly path: string;
  readonly #url: string;
  readonly #headers = new Map<string, Value>();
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
    const impossible = optionNeedingSocket(options);
    if (impossible) throw notAvailable(`The request option ${impossible}`, NO_SOCKETS);
    this.method = options.method?.toUpperCase() ?? "GET";
    this.protocol = protocol;
    this.host = options.hostname || options.host || "localhost";
    this.path = options.path || "/";
    const host = this.host.split(":").length > 2 ? `[${this.host}]` : this.host;
    this.#url = `${protocol}//${host}${options.port ? `:${options.port}` : ""}${this.path.replace(/^\/?/, "/")}`;
    if (options.auth) this.setHeader("authorization", `Basic ${toBytes(options.auth).toBase64()}`);
    for (const [name, value] of Object.entries(options.headers ?? {})) this.setHeader(name, value);
    if (options.timeout) this.setTimeout(options.timeout);
    const { signal } = options;
    const abort = (): void => void this.destroy(abortError(signal));
    if (signal?.aborted) nextTick(abort);
    signal?.addEventListener("abort", abort);
    this.once("close", () => signal?.removeEventListener("abort", abort));
  }

  setHeader(name: string, value: Value): this {
    if (value === undefined)
      throw coded(
        TypeError,
        "ERR_HTTP_INVALID_HEADER_VALUE",
        `Invalid value "undefined" for header "${name}"`,
      );
    if (/[\0\r\n]/.test(String(value)))
      throw coded(TypeError, "ERR_INVALID_CHAR", `Invalid character in header content ["${name}"]`);
    this.#headers.set(name.toLowerCase(), value);
    return this;
  }

  getHeader(name: string): Value | undefined {
    return this.#headers.get(name.toLowerCase());
  }

  getHeaders(): Record<string, Value> {
    return Object.fromEntries(this.#headers);
  }

  hasHeader(name: string): boolean {
    return this.#headers.has(name.toLowerCase());
  }

  removeHeader(name: string): void {
    this.#headers.delete(name.toLowerCase());
  }

  /** As in Node, this tells of a silence, and leaves it to the listener to end the request. */
  setTimeout(delay: number, callback?: () => void): this {
    if (callback) this.once("timeout", callback);
    this.#timer?.close();
    this.#timer = delay > 0 ? setTimeout(() => this.emit("timeout"), delay) : undefined;
    return this;
  }

  noteActivity(): void {
    this.#timer?.refresh();
  }

  abort(): void {
    this.destroy();
  }

  override _write(chunk: Buffer, _encoding: string, done: Done): void {
    this.#body.push(toBytes(chunk).slice());
    done();
  }

  override _final(done: Done): void {
    const headers = [...this.#headers].flatMap(([name, value]) =>
      [value].flat().map((each): [string, string] => [name, String(each)]),
    );
    const request = {
      method: this.method,
      url: this.#url,
      headers,
      body: concatenate(this.#body.splice(0)),
      followRedirects: false,
    };
    exchange(request, this.#controller.signal).then(
      (answer) => runTask(() => this.#respond(answer)),
      (error) => this.destroy(error),
    );
    done();
  }

  #respond(answer: Exchange): void {
    if (this.destroyed) return;
    this.noteActivity();
    this.#response = new IncomingMessage(answer, this);
    if (!this.emit("response", this.#response)) this.#response.resume();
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
