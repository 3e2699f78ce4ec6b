// The global `WebSocket`. The host makes the handshake, and checks the server's proof.

import type { Channel } from "../net/channel.ts";
import { concatenate, decodeUtf8, decodeUtf8Strictly, encodeUtf8, viewOf } from "../support/bytes.ts";
import { exchange } from "../support/exchange.ts";
import { tag } from "../support/globals.ts";
import { refuseOptions } from "../support/missing.ts";
import { runTask } from "../support/ticks.ts";
import { setTimeout, type Timeout } from "../support/timers.ts";
import { Blob, CONTENT } from "./blob.ts";
import { Event, EventTarget } from "./events.ts";
import { BINARY, CLOSE, encodeFrame, FrameReader, type Message, PING, PONG, TEXT } from "./frames.ts";
import { Headers, type HeadersInit, HTTP_TOKEN } from "./headers.ts";
import { URL } from "./url.ts";

type Protocols = string | string[];
type Handler = ((event: Event) => unknown) | null;

const STATES = { CONNECTING: 0, OPEN: 1, CLOSING: 2, CLOSED: 3 };
const [NO_STATUS, ABNORMAL] = [1005, 1006];
const LONGEST_REASON = 123;
/** How long a server has to answer a close frame. */
const CLOSE_TIME_MS = 30_000;

function parseUrl(given: unknown): URL {
  const text = String(given);
  const url = URL.canParse(text) ? new URL(new URL(text).href.replace(/^http/, "ws")) : undefined;
  if (url && /^wss?:$/.test(url.protocol) && !url.href.includes("#")) return url;
  throw new DOMException("expected a ws: or wss: URL without a fragment", "SyntaxError");
}

export class WebSocket extends EventTarget {
  readonly url: string;
  readonly extensions = "";
  readyState: number = STATES.CONNECTING;
  protocol = "";
  binaryType = "blob";
  bufferedAmount = 0;
  onopen: Handler = null;
  onmessage: Handler = null;
  onerror: Handler = null;
  onclose: Handler = null;
  readonly #opening = new AbortController();
  #channel: Channel | undefined;
  #closeTimer: Timeout | undefined;

  /** As in Node, the second argument may also bring headers. */
  constructor(url: unknown, init: Protocols | { protocols?: Protocols; headers?: HeadersInit } = []) {
    super();
    const options = typeof init === "string" || Array.isArray(init) ? { protocols: init } : (init ?? {});
    refuseOptions("WebSocket", options, ["dispatcher"]);
    const protocols = [options.protocols ?? []].flat();
    if (!protocols.every((each) => HTTP_TOKEN.test(each)) || new Set(protocols).size < protocols.length) {
      throw new DOMException("Invalid Sec-WebSocket-Protocol value", "SyntaxError");
    }
    this.url = parseUrl(url).href;
    const headers = new Headers("headers" in options ? options.headers : undefined);
    if (protocols.length > 0) headers.set("sec-websocket-protocol", protocols.join(", "));
    if (!headers.has("user-agent")) headers.set("user-agent", "node");
    for (const type of ["open", "message", "error", "close"] as const) {
      this.addEventListener(type, (event) => this[`on${type}`]?.(event));
    }
    this.#run(headers, protocols).catch((error) => this.#fail(error));
  }

  send(data: unknown): void {
    if (this.readyState === STATES.CONNECTING)
      throw new DOMException("Sent before connected.", "InvalidStateError");
    if (this.readyState !== STATES.OPEN) return;
    const binary = data instanceof Blob ? data[CONTENT] : viewOf(data);
    const bytes = binary ?? encodeUtf8(String(data));
    const { length } = bytes;
    const room = this.#channel?.write(encodeFrame(binary ? BINARY : TEXT, bytes));
    if (!room) return;
    this.bufferedAmount += length;
    room.then(() => {
      this.bufferedAmount -= length;
    });
  }

  close(code?: number, reason = ""): void {
    if (code !== undefined && code !== 1000 && !(code >= 3000 && code <= 4999)) {
      throw new DOMException("invalid code", "InvalidAccessError");
    }
    const words = encodeUtf8(String(reason));
    if (words.length > LONGEST_REASON) throw new DOMException("the reason is over 123 bytes", "SyntaxError");
    if (this.readyState >= STATES.CLOSING) return;
    this.readyState = STATES.CLOSING;
    this.#opening.abort();
    if (!this.#channel) return;
    const status = code ?? (words.length > 0 ? 1000 : undefined);
    const body = concatenate(status ? [Uint8Array.of(status >> 8, status), words] : []);
    this.#channel.write(encodeFrame(CLOSE, body));
    this.#closeTimer = setTimeout(() => this.#end(ABNORMAL, ""), CLOSE_TIME_MS);
  }

  async #run(headers: Headers, protocols: string[]): Promise<void> {
    const url = this.url.replace(/^ws/, "http");
    const request = {
      method: "GET",
      url,
      headers: [...headers],
      body: new Uint8Array(),
      followRedirects: false,
    };
    const answer = await exchange(request, this.#opening.signal, "web-socket");
    answer.close();
    const { channel } = answer;
    if (!channel) throw new Error(`the server answered with status ${answer.status}, and not 101`);
    this.#channel = channel;
    channel.onError = (error) => this.#fail(error);
    if (this.readyState !== STATES.CONNECTING) throw new Error("it was closed before it had opened");
    this.protocol = new Headers(answer.headers).get("sec-websocket-protocol") ?? "";
    if (this.protocol ? !protocols.includes(this.protocol) : protocols.length > 0) {
      throw new Error("the server chose none of the protocols");
    }
    this.readyState = STATES.OPEN;
    this.#fire("open");
    const frames = new FrameReader(() => channel.read());
    while (this.readyState !== STATES.CLOSED) this.#receive(await frames.next());
  }

  #receive({ opcode, data }: Message): void {
    const isOpen = this.readyState === STATES.OPEN;
    if (opcode === CLOSE) {
      if (isOpen) this.#channel?.write(encodeFrame(CLOSE, data.subarray(0, 2)));
      this.#end(data.length >= 2 ? data[0] * 256 + data[1] : NO_STATUS, decodeUtf8(data.subarray(2)));
    } else if (opcode === PING && isOpen) {
      this.#channel?.write(encodeFrame(PONG, data));
    } else if (opcode <= BINARY && isOpen) {
      const binary = (): unknown => (this.binaryType === "arraybuffer" ? data.buffer : new Blob([data]));
      const content = opcode === TEXT ? decodeUtf8Strictly(data) : binary();
      if (content === undefined) throw new Error("the server's text is not UTF-8");
      this.#fire("message", { data: content, origin: new URL(this.url).origin, lastEventId: "", ports: [] });
    }
  }

  #fail(error: unknown): void {
    if (this.readyState === STATES.CLOSED) return;
    this.#end(ABNORMAL, "", { error, message: (error as Error).message });
  }

  #end(code: number, reason: string, failure?: object): void {
    if (this.readyState === STATES.CLOSED) return;
    this.readyState = STATES.CLOSED;
    this.#closeTimer?.close();
    this.#channel?.close();
    if (failure) this.#fire("error", failure);
    this.#fire("close", { code, reason, wasClean: code !== ABNORMAL });
  }

  #fire(type: string, fields?: object): void {
    runTask(() => this.dispatchEvent(Object.assign(new Event(type), fields)));
  }
}

Object.assign(WebSocket, STATES);
Object.assign(WebSocket.prototype, STATES);
tag({ WebSocket });
