// Deflate, zlib and gzip.

import type { Transform } from "node:stream";
import { Deflate, Inflate } from "pako";
import { adopt, toBytes } from "../support/buffer.ts";
import { concatenate } from "../support/bytes.ts";
import { withCallback } from "../support/defer.ts";
import { coded } from "../support/errors.ts";
import { missingMembers, refuseOptions } from "../support/missing.ts";
import stream from "./stream.ts";

type Options = { level?: number; maxOutputLength?: number };
type Start = (level: number) => Deflate | Inflate;

/** zlib chooses the container by what is added to the window's size. */
const [RAW, ZLIB, GZIP, EITHER] = [-15, 15, 15 + 16, 15 + 32];
const GZIP_MARK = 0x1f;

const CODERS: Record<string, Start> = {
  gzip: (level) => new Deflate({ level, windowBits: GZIP }),
  deflate: (level) => new Deflate({ level, windowBits: ZLIB }),
  deflateRaw: (level) => new Deflate({ level, windowBits: RAW }),
  gunzip: () => new Inflate({ windowBits: GZIP }),
  inflate: () => new Inflate({ windowBits: ZLIB }),
  inflateRaw: () => new Inflate({ windowBits: RAW }),
  unzip: () => new Inflate({ windowBits: EITHER }),
};

const ERRORS: Record<number, string> = { 2: "Z_NEED_DICT", [-3]: "Z_DATA_ERROR", [-5]: "Z_BUF_ERROR" };

function pusher(
  start: Start,
  options: Options | undefined,
  onData: (bytes: Uint8Array) => void,
): (bytes: Uint8Array, last: boolean) => void {
  refuseOptions("zlib", options ?? {}, ["dictionary", "info"]);
  const fresh = (): Deflate | Inflate => Object.assign(start(options?.level ?? -1), { onData });
  let coder = fresh();
  return (bytes, last) => {
    // Another member of a gzip file may begin just where a chunk does.
    if (Reflect.get(coder, "ended") && bytes[0] === GZIP_MARK) coder = fresh();
    coder.push(bytes, last);
    if (!coder.err) return;
    const code = ERRORS[coder.err] ?? "Z_STREAM_ERROR";
    throw Object.assign(new Error(code === "Z_BUF_ERROR" ? "unexpected end of file" : coder.msg), {
      errno: coder.err,
      code,
    });
  };
}

function atOnce(start: Start, data: unknown, options?: Options): Buffer {
  const pieces: Uint8Array[] = [];
  const most = options?.maxOutputLength ?? Number.POSITIVE_INFINITY;
  let size = 0;
  const keep = (bytes: Uint8Array): void => {
    size += bytes.length;
    if (size > most)
      throw coded(RangeError, "ERR_BUFFER_TOO_LARGE", `Cannot create a Buffer larger than ${most} bytes`);
    pieces.push(bytes);
  };
  pusher(start, options, keep)(toBytes(data, undefined, "buffer"), true);
  return adopt(concatenate(pieces));
}

function streamed(start: Start, options?: Options): Transform {
  const step = withCallback(pusher(start, options, (bytes) => transform.push(adopt(bytes.slice()))));
  const transform = new stream.Transform({
    transform: (chunk, _encoding, done) => step(toBytes(chunk), false, done),
    flush: (done) => step(new Uint8Array(), true, done),
  });
  return transform;
}

function forms([name, start]: [string, Start]): [string, unknown][] {
  const now = (data: unknown, options?: Options): Buffer => atOnce(start, data, options);
  return [
    [`${name}Sync`, now],
    [name, withCallback(now)],
    [`create${name[0].toUpperCase()}${name.slice(1)}`, (options?: Options) => streamed(start, options)],
  ];
}

export default {
  ...Object.fromEntries(Object.entries(CODERS).flatMap(forms)),
  constants: {
    Z_NO_FLUSH: 0,
    Z_SYNC_FLUSH: 2,
    Z_FINISH: 4,
    Z_NO_COMPRESSION: 0,
    Z_BEST_SPEED: 1,
    Z_BEST_COMPRESSION: 9,
    Z_DEFAULT_COMPRESSION: -1,
  },
  ...missingMembers(
    "zlib",
    `crc32 brotliCompress brotliCompressSync brotliDecompress brotliDecompressSync createBrotliCompress createBrotliDecompress
    zstdCompress zstdCompressSync zstdDecompress zstdDecompressSync createZstdCompress createZstdDecompress`,
  ),
};
