import type { Duplex } from "node:stream";
import stream from "readable-stream/lib/stream.js";
import { adopt, toBytes } from "../support/buffer.ts";
import { concatenate, decodeUtf8 } from "../support/bytes.ts";
import { nextTick } from "../support/ticks.ts";
import { Blob } from "../web/blob.ts";
import { addWebForms } from "../web/node-streams.ts";

// The package follows Node 18, whose streams held a quarter as much.
stream.setDefaultHighWaterMark(false, 64 * 1024);

addWebForms(stream);

function duplexPair(options?: object): Duplex[] {
  /** For each side, what waits for it to read. */
  const waiting: ((() => void) | undefined)[] = [];
  const sides = [0, 1].map(
    (side): Duplex =>
      new stream.Duplex({
        ...options,
        read() {
          const done = waiting[side];
          waiting[side] = undefined;
          done?.();
        },
        write(chunk, _encoding, done) {
          if (chunk.length === 0) return nextTick(done);
          waiting[1 - side] = done;
          sides[1 - side].push(chunk);
        },
        final(done) {
          sides[1 - side].on("end", done).push(null);
        },
      }),
  );
  return sides;
}

Object.assign(stream, { duplexPair });

export const { promises } = stream;

async function bytes(source: AsyncIterable<unknown>): Promise<Uint8Array<ArrayBuffer>> {
  const pieces: Uint8Array[] = [];
  for await (const piece of source) pieces.push(toBytes(piece));
  return concatenate(pieces);
}

async function text(source: AsyncIterable<unknown>): Promise<string> {
  return decodeUtf8(await bytes(source)).replace(/^\ufeff/, "");
}

export const consumers = {
  bytes,
  arrayBuffer: async (source: AsyncIterable<unknown>): Promise<ArrayBuffer> => (await bytes(source)).buffer,
  blob: async (source: AsyncIterable<unknown>): Promise<Blob> => new Blob([await bytes(source)]),
  buffer: async (source: AsyncIterable<unknown>): Promise<Buffer> => adopt(await bytes(source)),
  text,
  json: async (source: AsyncIterable<unknown>): Promise<unknown> => JSON.parse(await text(source)),
};

export default stream;
