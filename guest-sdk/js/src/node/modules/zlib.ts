// Deflate, zlib and gzip.

import type { TransformCallback } from "node:stream";
import * as constants from "unenv/node/internal/zlib/constants";
import { adopt, Buffer, toBytes } from "../support/buffer.ts";
import { concatenate } from "../support/bytes.ts";
import { withCallback } from "../support/defer.ts";
import { coded, requireInteger } from "../support/errors.ts";
import { callable, named, provide } from "../support/globals.ts";
import { missingMembers, notAvailable, refuseOptions } from "../support/missing.ts";
import { nextTick } from "../support/ticks.ts";
import { setImmediate } from "../support/timers.ts";
import { CODES, Coder, FORMATS, type Format, type Options, within } from "../zlib/coder.ts";
import stream from "./stream.ts";

const { Z_BLOCK, Z_FINISH, Z_FULL_FLUSH, Z_NO_FLUSH, Z_SYNC_FLUSH } = constants;
const NOTHING = new Uint8Array();
/** A flush waits its turn as an empty piece of input. */
const flushes = new WeakMap<object, number>();

const lastFlushOf = (options: Options): number =>
  within("options.finishFlush", options.finishFlush, Z_NO_FLUSH, Z_BLOCK, Z_FINISH);

class Zlib extends stream.Transform {
  readonly #coder: Coder;
  readonly #usualFlush: number;
  readonly #lastFlush: number;
  /** Goes on with a piece of input whose output is waiting for a reader. */
  #resume: (() => void) | undefined;

  constructor(format: Format, given?: Options | null) {
    const options = given ?? {};
    super({
      ...options,
      flush: undefined,
      encoding: undefined,
      objectMode: false,
      writableObjectMode: false,
    });
    this.#usualFlush = within("options.flush", options.flush, Z_NO_FLUSH, Z_BLOCK, Z_NO_FLUSH);
    this.#lastFlush = lastFlushOf(options);
    this.#coder = new Coder(format, options);
  }

  get bytesWritten(): number {
    return this.#coder.taken;
  }

  #feed(input: Uint8Array, flush: number, done: TransformCallback): void {
    const before = this.#coder.taken;
    const pieces = this.#coder.feed(input, flush);
    const step = (): void => {
      if (this.destroyed) return void done();
      let piece: IteratorResult<Uint8Array>;
      try {
        piece = pieces.next();
      } catch (error) {
        return void done(error as Error);
      }
      if (piece.done) {
        // What follows the compressed data is not its own, and ends the stream.
        if (this.#coder.taken - before < input.length) this.push(null);
        done();
      } else if (this.push(adopt(piece.value)) || flush !== Z_NO_FLUSH) nextTick(step);
      else this.#resume = step;
    };
    setImmediate(step);
  }

  override _read(size: number): void {
    const resume = this.#resume;
    this.#resume = undefined;
    if (resume) nextTick(resume);
    else super._read(size);
  }

  override _transform(chunk: Buffer, _encoding: string, done: TransformCallback): void {
    this.#feed(toBytes(chunk), flushes.get(chunk) ?? this.#usualFlush, done);
  }

  override _flush(done: TransformCallback): void {
    // No input at all is no error for a stream.
    if (this.#coder.taken === 0 && !this.#coder.compresses) done();
    else this.#feed(NOTHING, this.#lastFlush, done);
  }

  flush(kind?: number | (() => void), callback?: () => void): void {
    if (typeof kind === "function") return void this.flush(undefined, kind);
    const marker = Buffer.alloc(0);
    flushes.set(marker, within("kind", kind, Z_NO_FLUSH, Z_BLOCK, Z_FULL_FLUSH));
    if (!this.writableEnded) this.write(marker, callback);
    else if (callback && this.writableFinished) nextTick(callback);
    else if (callback) this.once("end", callback);
  }

  params(level: number, strategy: number, callback: () => void): void {
    const isSame =
      within("level", level, -1, 9, -1) === this.#coder.level &&
      within("strategy", strategy, 0, 4, 0) === this.#coder.strategy;
    if (!isSame) throw notAvailable("Changing a zlib stream's params");
    this.flush(Z_SYNC_FLUSH, callback);
  }

  reset(): void {
    this.#coder.reset();
  }

  close(callback?: () => void): void {
    if (callback) stream.finished(this, callback);
    this.destroy();
  }
}

function atOnce(format: Format, data: unknown, options: Options): Buffer {
  const input = toBytes(data, undefined, "buffer");
  const most = within(
    "options.maxOutputLength",
    options.maxOutputLength,
    1,
    Number.MAX_SAFE_INTEGER,
    Number.POSITIVE_INFINITY,
  );
  const pieces: Uint8Array[] = [];
  let size = 0;
  for (const piece of new Coder(format, options).feed(input, lastFlushOf(options))) {
    size += piece.length;
    if (size > most)
      throw coded(RangeError, "ERR_BUFFER_TOO_LARGE", `Cannot create a Buffer larger than ${most} bytes`);
    pieces.push(piece);
  }
  return adopt(concatenate(pieces));
}

function formsOf([name, format]: [string, Format]): [string, unknown][] {
  const Kind = callable(
    class extends Zlib {
      constructor(options?: Options) {
        super(format, options);
      }
    },
  );
  Object.defineProperty(Kind, "name", { value: name });
  const now = (data: unknown, options?: Options | null): Buffer => {
    refuseOptions("zlib", { info: options?.info || undefined }, ["info"]);
    return atOnce(format, data, options ?? {});
  };
  const verb = name[0].toLowerCase() + name.slice(1);
  return [
    [name, Kind],
    [`create${name}`, (options?: Options) => new Kind(options)],
    [`${verb}Sync`, now],
    [verb, withCallback(now)],
  ];
}

let crcTable: Int32Array | undefined;

function crc32(data: unknown, start = 0): number {
  crcTable ??= Int32Array.from({ length: 256 }, (_, byte) => {
    let value = byte;
    for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? 0xedb88320 : 0);
    return value;
  });
  let crc = ~requireInteger("value", start, 0, 2 ** 32 - 1);
  for (const byte of toBytes(data)) crc = (crc >>> 8) ^ crcTable[(crc ^ byte) & 0xff];
  return ~crc >>> 0;
}

const zlib = named({
  ...Object.fromEntries(Object.entries(FORMATS).flatMap(formsOf)),
  crc32,
  constants: Object.freeze({ ...constants }),
  codes: Object.freeze({
    ...CODES,
    ...Object.fromEntries(Object.entries(CODES).map(([code, name]) => [name, Number(code)])),
  }),
  ...missingMembers(
    "zlib",
    `BrotliCompress BrotliDecompress brotliCompress brotliCompressSync brotliDecompress brotliDecompressSync
    createBrotliCompress createBrotliDecompress ZstdCompress ZstdDecompress zstdCompress zstdCompressSync
    zstdDecompress zstdDecompressSync createZstdCompress createZstdDecompress`,
  ),
});

// Older code reads the constants from the module itself.
provide(Object.fromEntries(Object.entries(constants).filter(([name]) => name.startsWith("Z_"))), zlib);

export default zlib;
