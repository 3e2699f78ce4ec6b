import { Z_FINISH, Z_NO_FLUSH } from "pako";
import { viewOf } from "../support/bytes.ts";
import { codeOf, invalidType, invalidValue } from "../support/errors.ts";
import { tag } from "../support/globals.ts";
import { notAvailable } from "../support/missing.ts";
import { Coder, type Format } from "../zlib/coder.ts";
import { type ReadableStream, TransformStream, type WritableStream } from "./streams.ts";

const CONTAINERS = new Map<string, Format["container"]>([
  ["gzip", "gzip"],
  ["deflate", "zlib"],
  ["deflate-raw", "raw"],
]);

class Coding {
  readonly readable: ReadableStream<Uint8Array>;
  readonly writable: WritableStream<unknown>;

  constructor(compresses: boolean, format: string) {
    const container = CONTAINERS.get(`${format}`);
    if (format === "brotli") throw notAvailable("The format brotli");
    if (!container) throw invalidValue("format", format);
    const coder = new Coder({ compresses, container }, {});

    function feed(chunk: unknown, flush: number, output: { enqueue(piece: Uint8Array): void }): void {
      const input = viewOf(chunk);
      if (!input || input.buffer instanceof SharedArrayBuffer)
        throw invalidType("chunk", "an instance of ArrayBuffer or ArrayBufferView", chunk);
      const before = coder.taken;
      try {
        for (const piece of coder.feed(input, flush)) output.enqueue(piece);
      } catch (cause) {
        throw Object.assign(new TypeError((cause as Error).message, { cause }), { code: codeOf(cause) });
      }
      if (coder.taken - before < input.length)
        throw new TypeError("Trailing junk found after the end of the compressed stream");
    }

    const { readable, writable } = new TransformStream<unknown, Uint8Array>({
      transform: (chunk, output) => feed(chunk, Z_NO_FLUSH, output),
      flush: (output) => feed(new Uint8Array(), Z_FINISH, output),
    });
    this.readable = readable;
    this.writable = writable;
  }
}

export class CompressionStream extends Coding {
  constructor(format: string) {
    super(true, format);
  }
}

export class DecompressionStream extends Coding {
  constructor(format: string) {
    super(false, format);
  }
}

tag({ CompressionStream, DecompressionStream });
