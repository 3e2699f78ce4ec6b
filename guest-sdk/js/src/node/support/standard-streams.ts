// Standard output and error go to the host's log, but for desktop notices, and standard input is empty.
// These are plain emitters, so that `process` does not bring `stream` into every component.

import { writeLog } from "../../runtime/index.ts";
import { describeTerminal } from "../../runtime/terminal.ts";
import { TextDecoder } from "../web/text-codecs.ts";
import EventEmitter from "./emitter.ts";
import { notDone, obeySequences } from "./sequences.ts";
import { nextTick } from "./ticks.ts";

class Output extends EventEmitter {
  readonly writable = true;
  readonly fd: number;
  readonly #decoder = new TextDecoder();

  constructor(descriptor: 1 | 2) {
    super();
    this.setMaxListeners(0);
    this.fd = descriptor;
  }

  /** Each write is one entry in the log. */
  write(data: string | Uint8Array, ...rest: unknown[]): boolean {
    const text = obeySequences(
      typeof data === "string" ? data : this.#decoder.decode(data, { stream: true }),
    );
    if (text) writeLog(this.fd === 1 ? "info" : "error", text.replace(/\r?\n$/, ""));
    const callback = rest.at(-1);
    if (typeof callback === "function") nextTick(callback as () => void);
    return true;
  }

  end(data?: unknown): this {
    if (typeof data === "string" || data instanceof Uint8Array) this.write(data);
    nextTick(() => this.emit("finish"));
    return this;
  }
}

/** In a terminal it has that terminal's size, which extensions lay out their screens by. */
class StandardOutput extends Output {
  #assigned: { isTTY?: boolean; columns?: number; rows?: number } = {};

  get isTTY(): boolean | undefined {
    return this.#assigned.isTTY ?? (describeTerminal() && true);
  }

  set isTTY(isTTY: boolean | undefined) {
    this.#assigned.isTTY = isTTY;
  }

  get columns(): number | undefined {
    return this.#assigned.columns ?? describeTerminal()?.columns;
  }

  set columns(columns: number | undefined) {
    this.#assigned.columns = columns;
  }

  get rows(): number | undefined {
    return this.#assigned.rows ?? describeTerminal()?.rows;
  }

  set rows(rows: number | undefined) {
    this.#assigned.rows = rows;
  }

  /** Node has these only in a terminal, and code tests for them. */
  get cursorTo(): (() => boolean) | undefined {
    return describeTerminal() && notDone;
  }

  get moveCursor(): (() => boolean) | undefined {
    return this.cursorTo;
  }

  get clearLine(): (() => boolean) | undefined {
    return this.cursorTo;
  }
}

class Input extends EventEmitter {
  readonly fd = 0;
  readable = true;

  constructor() {
    super();
    this.setMaxListeners(0);
    this.on("newListener", (event) => event === "data" && this.resume());
  }

  resume(): this {
    if (this.readable) nextTick(() => this.emit("end"));
    this.readable = false;
    return this;
  }

  pause(): this {
    return this;
  }

  setEncoding(): this {
    return this;
  }

  read(): null {
    this.resume();
    return null;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<never> {}
}

export const stdin: Input = new Input();
export const stdout: Output = new StandardOutput(1);
export const stderr: Output = new Output(2);
