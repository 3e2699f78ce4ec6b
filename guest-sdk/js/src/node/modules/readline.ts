// Splits a stream into lines. There is no terminal, so there is no line editing.

import { coded, invalidType } from "../support/errors.ts";
import { on } from "../support/event-promises.ts";
import { missingMembers } from "../support/missing.ts";
import { nextTick } from "../support/ticks.ts";
import { TextDecoder } from "../web/text-codecs.ts";
import EventEmitter from "./events.ts";

const NO_TERMINAL = "an extension has no terminal";
/** The input rests while this many lines wait for a `for await` loop. */
const MOST_WAITING_LINES = 1024;

interface Options {
  input: NodeJS.ReadableStream;
  output?: NodeJS.WritableStream;
  prompt?: string;
  signal?: AbortSignal;
}

export class Interface extends EventEmitter {
  readonly input: NodeJS.ReadableStream;
  readonly output: NodeJS.WritableStream | undefined;
  readonly terminal = false;
  closed = false;
  paused = false;
  readonly #decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  readonly #listeners: Record<string, (value: never) => void>;
  #prompt: string;
  #partial = "";
  #afterReturn = false;
  #answer: ((line: string) => void) | undefined;

  constructor(given: Options | NodeJS.ReadableStream, givenOutput?: NodeJS.WritableStream) {
    super();
    const {
      input,
      output,
      prompt = "> ",
      signal,
    }: Options = "input" in given ? given : { input: given, output: givenOutput };
    if (typeof input?.on !== "function") throw invalidType("input", "a readable stream", input);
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
    const text = typeof data === "string" ? data : this.#decoder.decode(data, { stream: true });
    if (!text) return;
    // A CRLF may be split between two chunks.
    const lines = text
      .slice(this.#afterReturn && text[0] === "\n" ? 1 : 0)
      .split(text.includes("\r") ? /\r\n?|\n/ : "\n");
    this.#afterReturn = text.endsWith("\r");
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
    this.#answer = rest.at(-1) as (line: string) => void;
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

class PromiseInterface extends Interface {
  override question(query: string): Promise<string> {
    return new Promise((resolve) => super.question(query, resolve));
  }
}

type Arguments = ConstructorParameters<typeof Interface>;

export const promises = {
  Interface: PromiseInterface,
  createInterface: (...args: Arguments): Interface => new PromiseInterface(...args),
  ...missingMembers("readline", "Readline", NO_TERMINAL),
};

export default {
  Interface,
  createInterface: (...args: Arguments): Interface => new Interface(...args),
  promises,
  ...missingMembers(
    "readline",
    "clearLine clearScreenDown cursorTo moveCursor emitKeypressEvents",
    NO_TERMINAL,
  ),
};
