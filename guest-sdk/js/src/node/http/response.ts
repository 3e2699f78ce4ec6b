// `http.ServerResponse`. The host frames the body.

import { respond } from "carrel:extension/servers@1.0.0";
import { STATUS_CODES } from "unenv/node/internal/http/constants";
import { callOn } from "../../runtime/index.ts";
import type { Channel } from "../net/channel.ts";
import type { Socket } from "../net/socket.ts";
import { toBytes } from "../support/buffer.ts";
import { coded, codeOf } from "../support/errors.ts";
import { notAvailable } from "../support/missing.ts";
import { runTask } from "../support/ticks.ts";
import type { IncomingMessage } from "./incoming.ts";
import { HEADER_PAIRS, headersSentError, OutgoingMessage, type Value } from "./outgoing.ts";

type Done = (error?: Error | null) => void;
type Headers = Record<string, Value> | Value[];

export const CHANNEL: unique symbol = Symbol("channel");
/** Whether the client has been given all that it waits for. */
export const IS_WHOLE: unique symbol = Symbol("is whole");

function pairsOf(headers: Headers): [string, Value][] {
  if (!Array.isArray(headers)) return Object.entries(headers);
  if (Array.isArray(headers[0])) return headers as [string, string][];
  return headers.flatMap((name, index) => (index % 2 ? [] : [[name, headers[index + 1]]])) as [
    string,
    Value,
  ][];
}

export class ServerResponse extends OutgoingMessage {
  statusCode = 200;
  statusMessage: string | undefined;
  readonly req: IncomingMessage;
  socket: Socket | undefined;
  [CHANNEL]: Channel | undefined;
  /** The head as `writeHead` fixed it, until it is sent. */
  #head: Parameters<typeof respond>[2] | undefined;
  /** The body's length, if `end` was given all of it. */
  #length: number | undefined;
  #written = 0;

  constructor(request: IncomingMessage) {
    super();
    this.req = request;
    this.socket = request.socket;
  }

  get connection(): Socket | undefined {
    return this.socket;
  }

  get [IS_WHOLE](): boolean {
    const hasAll = !this.#hasBody || this.#written >= Number(this.getHeader("content-length"));
    return this.writableEnded || (this.headersSent && !this.#head && hasAll);
  }

  get #hasBody(): boolean {
    return this.req.method !== "HEAD" && this.statusCode !== 204 && this.statusCode !== 304;
  }

  writeHead(status: number, reason?: string | Headers, more?: Headers): this {
    if (this.headersSent) throw headersSentError("write");
    const code = status | 0;
    if (code < 100 || code > 999) {
      throw coded(RangeError, "ERR_HTTP_INVALID_STATUS_CODE", `Invalid status code: ${status}`);
    }
    if (code < 200) throw notAvailable(`A response with the status ${code}`);
    this.setHeaders(pairsOf((typeof reason === "string" ? more : (more ?? reason)) ?? {}));
    this.statusCode = code;
    this.statusMessage =
      typeof reason === "string" ? reason : this.statusMessage || STATUS_CODES[code] || "unknown";
    if (/[^\t\x20-\x7e\x80-\xff]/.test(this.statusMessage)) {
      throw coded(TypeError, "ERR_INVALID_CHAR", "Invalid character in statusMessage");
    }
    const headers = this[HEADER_PAIRS]();
    const isFramed = this.hasHeader("content-length") || this.hasHeader("transfer-encoding");
    if (this.#length !== undefined && this.#hasBody && !isFramed) {
      headers.push(["content-length", String(this.#length)]);
    }
    this.#head = { status: code, reason: this.statusMessage, headers };
    this.headersSent = true;
    return this;
  }

  /** Middleware calls this by name, and replaces `writeHead` to hear of it. */
  _implicitHeader(): void {
    this.writeHead(this.statusCode);
  }

  flushHeaders(): void {
    if (!this.headersSent) this._implicitHeader();
    const head = this.#head;
    const channel = this[CHANNEL];
    this.#head = undefined;
    try {
      if (head && channel && !this.destroyed) callOn(channel.context, respond, channel.id, head);
    } catch (error) {
      // A client that has left is no error of the handler's.
      this.destroy();
      if (codeOf(error) !== "EPIPE" && codeOf(error) !== "ESTALE") throw error;
    }
  }

  override write(chunk: unknown, ...rest: unknown[]): boolean {
    this.flushHeaders();
    return super.write(chunk, ...(rest as []));
  }

  override end(...args: unknown[]): this {
    const [chunk, encoding] = args.filter((arg) => typeof arg !== "function");
    const bytes = chunk ? toBytes(chunk, encoding as string, "chunk") : undefined;
    this.#length = bytes?.length ?? 0;
    this.flushHeaders();
    return super.end(bytes, args.find((arg) => typeof arg === "function") as () => void);
  }

  setTimeout(delay: number, callback?: () => void): this {
    if (callback) this.on("timeout", callback);
    this.socket?.setTimeout(delay);
    return this;
  }

  /** The host sends this by itself when a client waits for it. */
  writeContinue(): void {}

  addTrailers(): never {
    throw notAvailable("ServerResponse.addTrailers");
  }

  override _write(chunk: Buffer, _encoding: string, done: Done): void {
    this.#written += chunk.length;
    if (this.socket?.timeout) this.socket.setTimeout(this.socket.timeout);
    const room = this.#hasBody ? this[CHANNEL]?.write(toBytes(chunk)) : undefined;
    if (room) room.then(() => runTask(done));
    else done();
  }

  override _final(done: Done): void {
    Promise.resolve(this[CHANNEL]?.finish()).then(() => runTask(done));
  }

  override _destroy(error: Error | null, done: Done): void {
    if (!this.writableFinished) this.socket?.destroy();
    done(this.listenerCount("error") > 0 ? error : null);
  }
}
