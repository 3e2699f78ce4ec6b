// One run of deflate or inflate, over pako's port of zlib's own interface.

import * as pako from "pako";
import { viewOf } from "../support/bytes.ts";
import { invalidType, outOfRange, requireNumber } from "../support/errors.ts";

export interface Options {
  level?: number;
  windowBits?: number;
  memLevel?: number;
  strategy?: number;
  chunkSize?: number;
  dictionary?: unknown;
  flush?: number;
  finishFlush?: number;
  maxOutputLength?: number;
  info?: boolean;
}

export interface Format {
  compresses: boolean;
  container: "raw" | "zlib" | "gzip" | "either";
}

export const FORMATS = {
  Deflate: { compresses: true, container: "zlib" },
  DeflateRaw: { compresses: true, container: "raw" },
  Gzip: { compresses: true, container: "gzip" },
  Inflate: { compresses: false, container: "zlib" },
  InflateRaw: { compresses: false, container: "raw" },
  Gunzip: { compresses: false, container: "gzip" },
  Unzip: { compresses: false, container: "either" },
} satisfies Record<string, Format>;

export const CODES: Record<number, string> = {
  0: "Z_OK",
  1: "Z_STREAM_END",
  2: "Z_NEED_DICT",
  [-1]: "Z_ERRNO",
  [-2]: "Z_STREAM_ERROR",
  [-3]: "Z_DATA_ERROR",
  [-4]: "Z_MEM_ERROR",
  [-5]: "Z_BUF_ERROR",
  [-6]: "Z_VERSION_ERROR",
};

/** zlib chooses the container by what is added to the window's size. */
const ADDED = { zlib: 0, gzip: 16, either: 32 };
const DEFLATED = 8;
const GZIP_MARK = 0x1f;

export function within(name: string, value: unknown, least: number, most: number, usual: number): number {
  if (value === undefined || Number.isNaN(value)) return usual;
  if (!Number.isFinite(requireNumber(name, value))) throw outOfRange(name, "a finite number", value);
  if ((value as number) >= least && (value as number) <= most) return value as number;
  throw outOfRange(name, Number.isFinite(most) ? `>= ${least} and <= ${most}` : `>= ${least}`, value);
}

function failure(errno: number, message: string): Error {
  return Object.assign(new Error(message), { errno, code: CODES[errno] });
}

export class Coder {
  readonly level: number;
  readonly strategy: number;
  /** Whether the compressed data has come to its end. */
  hasEnded = false;
  /** How many bytes it has taken. */
  taken = 0;
  readonly #format: Format;
  readonly #stream = new pako.ZStream();
  readonly #dictionary: Uint8Array | undefined;
  readonly #chunkSize: number;
  #isGzip: boolean | undefined;

  constructor(format: Format, options: Options) {
    const { compresses, container } = format;
    this.#format = format;
    this.#chunkSize = within("options.chunkSize", options.chunkSize, 64, Number.POSITIVE_INFINITY, 16384);
    // For a reader, no size means the one that the data asks for, which is at most this.
    const givenBits =
      compresses || container === "raw" ? options.windowBits : options.windowBits || undefined;
    const bits = within("options.windowBits", givenBits, compresses && container === "gzip" ? 9 : 8, 15, 15);
    const window = container === "raw" ? -Math.max(bits, compresses ? 9 : 8) : bits + ADDED[container];
    this.level = within("options.level", options.level, -1, 9, -1);
    const memory = within("options.memLevel", options.memLevel, 1, 9, 8);
    this.strategy = within("options.strategy", options.strategy, 0, 4, 0);
    this.#dictionary = viewOf(options.dictionary);
    if (options.dictionary !== undefined && !this.#dictionary)
      throw invalidType(
        "options.dictionary",
        "an instance of Buffer, TypedArray, DataView, or ArrayBuffer",
        options.dictionary,
      );
    if (compresses)
      pako.zlibDeflateInit2(this.#stream, this.level, DEFLATED, window, memory, this.strategy as 0);
    else pako.zlibInflateInit2(this.#stream, window);
    this.reset();
  }

  get compresses(): boolean {
    return this.#format.compresses;
  }

  reset(): void {
    const { compresses, container } = this.#format;
    this.hasEnded = false;
    (compresses ? pako.zlibDeflateReset : pako.zlibInflateReset)(this.#stream);
    if (!this.#dictionary || container === "gzip") return;
    if (compresses) pako.zlibDeflateSetDictionary(this.#stream, this.#dictionary);
    else if (container === "raw") pako.zlibInflateSetDictionary(this.#stream, this.#dictionary);
  }

  #step(flush: pako.Z_FlushMode): number {
    if (this.#format.compresses) return pako.zlibDeflate(this.#stream, flush);
    const status = pako.zlibInflate(this.#stream, flush);
    if (status !== pako.Z_NEED_DICT) return status;
    if (!this.#dictionary) throw failure(status, "Missing dictionary");
    if (pako.zlibInflateSetDictionary(this.#stream, this.#dictionary))
      throw failure(status, "Bad dictionary");
    return pako.zlibInflate(this.#stream, flush);
  }

  /** Whether there is more to do. A gzip file may have further members, and zeros after the last. */
  #goesOn(): boolean {
    const { input, next_in, avail_in } = this.#stream;
    if (this.hasEnded && this.#isGzip && avail_in > 0 && input[next_in] !== 0) this.reset();
    return !this.hasEnded;
  }

  /** The output, a piece at a time, so that a small input cannot fill the memory at one go. */
  *feed(input: Uint8Array, flush: number): Generator<Uint8Array> {
    const stream = Object.assign(this.#stream, { input, next_in: 0, avail_in: input.length });
    const { compresses, container } = this.#format;
    if (input.length > 0) this.#isGzip ??= !compresses && container !== "raw" && input[0] === GZIP_MARK;
    while (this.#goesOn()) {
      const output = new Uint8Array(this.#chunkSize);
      const before = stream.avail_in;
      Object.assign(stream, { output, next_out: 0, avail_out: output.length });
      const status = this.#step(flush as pako.Z_FlushMode);
      this.taken += before - stream.avail_in;
      this.hasEnded = status === pako.Z_STREAM_END;
      if (status < 0 && status !== pako.Z_BUF_ERROR) throw failure(status, stream.msg || "zlib error");
      if (stream.next_out > 0) yield stream.avail_out > 0 ? output.slice(0, stream.next_out) : output;
      if (this.hasEnded || stream.avail_out === 0) continue;
      if (flush === pako.Z_FINISH) throw failure(pako.Z_BUF_ERROR, "unexpected end of file");
      return;
    }
  }
}
