// Deflate, zlib and gzip, from fflate. It does not verify checksums.

import type { Transform } from "node:stream";
import { Decompress, Deflate, Gunzip, Gzip, Inflate, Unzlib, Zlib } from "fflate";
import { adopt, toBytes } from "../support/buffer.ts";
import { concatenate } from "../support/bytes.ts";
import { withCallback } from "../support/defer.ts";
import { missingMembers } from "../support/missing.ts";
import stream from "./stream.ts";

type Options = { level?: number };
type Sink = (bytes: Uint8Array) => void;
type Coder = new (
  options: { level?: 0; mtime: 0 },
  sink: Sink,
) => { push(bytes: Uint8Array, last: boolean): void };

const CODERS = {
  gzip: Gzip,
  gunzip: Gunzip,
  deflate: Zlib,
  inflate: Unzlib,
  deflateRaw: Deflate,
  inflateRaw: Inflate,
  unzip: Decompress,
};

/** fflate's code for input that ends early. */
const UNEXPECTED_END = 0;

function start(Kind: Coder, { level = -1 }: Options, sink: Sink): (bytes: Uint8Array, last: boolean) => void {
  const coder = new Kind({ ...(level >= 0 && { level: level as 0 }), mtime: 0 }, sink);
  return (bytes, last) => {
    try {
      coder.push(bytes, last);
    } catch (error) {
      const { code, message } = error as { code?: unknown; message: string };
      if (typeof code !== "number") throw error;
      if (code === UNEXPECTED_END)
        throw Object.assign(new Error("unexpected end of file"), { errno: -5, code: "Z_BUF_ERROR" });
      throw Object.assign(new Error(message), { errno: -3, code: "Z_DATA_ERROR" });
    }
  };
}

function atOnce(Kind: Coder, data: unknown, options: Options = {}): Buffer {
  const pieces: Uint8Array[] = [];
  start(Kind, options, (bytes) => pieces.push(bytes))(toBytes(data, undefined, "buffer"), true);
  return adopt(concatenate(pieces));
}

function streamed(Kind: Coder, options: Options = {}): Transform {
  const push = start(Kind, options, (bytes) => bytes.length > 0 && transform.push(adopt(bytes.slice())));
  const step = withCallback(push);
  const transform = new stream.Transform({
    transform: (chunk, _encoding, done) => step(toBytes(chunk), false, done),
    flush: (done) => step(new Uint8Array(), true, done),
  });
  return transform;
}

function forms([name, Kind]: [string, unknown]): [string, unknown][] {
  const now = (data: unknown, options?: Options): Buffer => atOnce(Kind as Coder, data, options);
  return [
    [`${name}Sync`, now],
    [name, withCallback(now)],
    [
      `create${name[0].toUpperCase()}${name.slice(1)}`,
      (options?: Options) => streamed(Kind as Coder, options),
    ],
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
