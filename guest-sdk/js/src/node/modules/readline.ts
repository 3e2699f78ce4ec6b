// Splits a stream into lines. There is no terminal, so there is no line editing.

import { now } from "../support/clock.ts";
import { PROMISIFIED } from "../support/defer.ts";
import {
  abortError,
  coded,
  invalidType,
  invalidValue,
  optionalSignal,
  requireFunction,
} from "../support/errors.ts";
import { on } from "../support/event-promises.ts";
import { callable } from "../support/globals.ts";
import { missingMembers, notAvailable } from "../support/missing.ts";
import { nextTick } from "../support/ticks.ts";
import EventEmitter from "./events.ts";
import { StringDecoder } from "./string-decoder.ts";

const NO_TERMINAL = "an extension has no terminal";
/** The input rests while this many lines wait for a `for await` loop. */
const MOST_WAITING_LINES = 1024;
const LEAST_CRLF_DELAY_MS = 100;

interface Options {
  input: NodeJS.ReadableStream;
  output?: NodeJS.WritableStream;
  prompt?: string;
  signal?: AbortSignal;
  terminal?: boolean;
  crlfDelay?: number;
}

export class Interface extends EventEmitter {
  readonly input: NodeJS.ReadableStream;
  readonly output: NodeJS.WritableStream | undefined;
  readonly terminal = false;
  readonly crlfDelay: number;
  closed = false;
  paused = false;
  readonly #decoder = new StringDecoder();
  readonly #listeners: Record<string, (value: never) => void>;
  #prompt: string;
  #partial = "";
  /** When a chunk last ended with a CR. */
  #returnAt: number | undefined;
  #answer: ((line: string) => void) | undefined;

  constructor(given: Options | NodeJS.ReadableStream, givenOutput?: NodeJS.WritableStream) {
    super();
    const {
      input,
      output,
      prompt = "> ",
      signal,
      terminal,
      crlfDelay = 0,
    }: Options = given && "input" in given ? given : { input: given, output: givenOutput };
    if (typeof input?.on !== "function") throw invalidType("input", "a readable stream", input);
    if (terminal) throw notAvailable("The option terminal of readline", NO_TERMINAL);
    optionalSignal("options.signal", signal);
    this.crlfDelay = Math.max(Number(crlfDelay) || 0, LEAST_CRLF_DELAY_MS);
    this.input = input;
    this.output = output;
    this.#prompt = prompt;
    this.#listeners = {
      data: (data: string | Uint8Array) => this.write(data),
      error: (error: Error) => this.emit("error", error),
      end: () => {
        if (this.#partial) this.emit("line", this.#partial);
        this.close();
      },
    };
    for (const [event, listener] of Object.entries(this.#listeners)) input.on(event, listener as () => void);
    if (signal?.aborted) nextTick(() => this.close());
    signal?.addEventListener("abort", () => this.close());
    input.resume();
  }

  write(data: string | Uint8Array): void {
    const text = typeof data === "string" ? data : this.#decoder.write(data);
    if (!text) return;
    // A CRLF may be split between two chunks.
    const isSplit =
      this.#returnAt !== undefined && text[0] === "\n" && now() - this.#returnAt <= this.crlfDelay;
    const lines = text
      .slice(Number(isSplit))
      .split(/[\r\u2028\u2029]/.test(text) ? /\r\n?|[\n\u2028\u2029]/ : "\n");
    this.#returnAt = text.endsWith("\r") ? now() : undefined;
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop() ?? "";
    for (const line of lines) {
      const answer = this.#answer;
      this.#answer = undefined;
      if (answer) answer(line);
      else this.emit("line", line);
    }
  }

  question(query: string, ...rest: unknown[]): unknown {
    if (this.closed) throw coded(Error, "ERR_USE_AFTER_CLOSE", "readline was closed");
    const { signal } = (typeof rest[0] === "object" && (rest[0] as Partial<Options>)) || {};
    if (optionalSignal("options.signal", signal)?.aborted) return undefined;
    const answer = rest.at(-1) as (line: string) => void;
    this.#answer ??= answer;
    signal?.addEventListener("abort", () => {
      if (this.#answer === answer) this.#answer = undefined;
    });
    this.output?.write(query);
    return void this.resume();
  }

  getPrompt(): string {
    return this.#prompt;
  }

  setPrompt(prompt: string): void {
    this.#prompt = prompt;
  }

  prompt(): void {
    this.resume().output?.write(this.#prompt);
  }

  pause(): this {
    if (this.paused) return this;
    this.paused = true;
    this.input.pause();
    this.emit("pause");
    return this;
  }

  resume(): this {
    if (!this.paused || this.closed) return this;
    this.paused = false;
    this.input.resume();
    this.emit("resume");
    return this;
  }

  close(): void {
    if (this.closed) return;
    this.pause().closed = true;
    for (const [event, listener] of Object.entries(this.#listeners))
      this.input.removeListener(event, listener as () => void);
    this.emit("close");
  }

  [Symbol.dispose](): void {
    this.close();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<string> {
    if (this.closed) return;
    let waiting = 0;
    const count = (): unknown => ++waiting > MOST_WAITING_LINES && this.pause();
    this.on("line", count);
    try {
      for await (const [line] of on(this, "line", { close: ["close"] })) {
        if (--waiting === 0) this.resume();
        yield line as string;
      }
    } finally {
      this.off("line", count);
    }
  }
}

const { question } = Interface.prototype;

function ask(this: Interface, query: string, options: { signal?: AbortSignal } = {}): Promise<string> {
  return new Promise((resolve, reject) => {
    const { signal } = options;
    if (signal?.aborted) throw abortError(signal);
    question.call(this, query, options, resolve);
    signal?.addEventListener("abort", () => reject(abortError(signal)));
  });
}

Object.assign(question, { [PROMISIFIED]: ask });

class PromiseInterface extends Interface {
  override question(query: string, options?: { signal?: AbortSignal }): Promise<string> {
    return ask.call(this, query, options);
  }
}

type Output = NodeJS.WritableStream | null | undefined;
type Done = (error?: Error | null) => void;

/** The cursor's functions only write to the stream that they are given. */
function send(output: Output, sequence: string, done?: Done): boolean {
  if (done !== undefined) requireFunction("callback", done);
  if (output && sequence) return output.write(sequence, done);
  if (done) nextTick(done, null);
  return true;
}

function cursorTo(output: Output, column?: number, row?: number | Done, done?: Done): boolean {
  if (typeof row === "function") return cursorTo(output, column, undefined, row);
  if (Number.isNaN(column) || Number.isNaN(row))
    throw invalidValue(Number.isNaN(column) ? "x" : "y", Number.NaN);
  if (typeof column === "number")
    return send(
      output,
      typeof row === "number" ? `\x1b[${row + 1};${column + 1}H` : `\x1b[${column + 1}G`,
      done,
    );
  if (output && typeof row === "number")
    throw coded(TypeError, "ERR_INVALID_CURSOR_POS", "Cannot set cursor row without setting its column");
  return send(output, "", done);
}

const move = (by: number, [back, forward]: string): string =>
  by ? `\x1b[${Math.abs(by)}${by < 0 ? back : forward}` : "";

type Arguments = ConstructorParameters<typeof Interface>;

export const promises = {
  Interface: PromiseInterface,
  createInterface: (...args: Arguments): Interface => new PromiseInterface(...args),
  ...missingMembers("readline", "Readline", NO_TERMINAL),
};

export default {
  Interface: callable(Interface),
  createInterface: (...args: Arguments): Interface => new Interface(...args),
  promises,
  cursorTo,
  moveCursor: (output: Output, across: number, down: number, done?: Done): boolean =>
    send(output, move(across, "DC") + move(down, "AB"), done),
  clearLine: (output: Output, side: number, done?: Done): boolean =>
    send(output, `\x1b[${side < 0 ? 1 : side > 0 ? 0 : 2}K`, done),
  clearScreenDown: (output: Output, done?: Done): boolean => send(output, "\x1b[0J", done),
  ...missingMembers("readline", "emitKeypressEvents", NO_TERMINAL),
};
