import type { Readable, Writable } from "node:stream";
import stream from "readable-stream/lib/stream.js";
import { adopt, toBytes } from "../support/buffer.ts";
import { concatenate, decodeUtf8 } from "../support/bytes.ts";
import { missingMembers } from "../support/missing.ts";
import { Blob } from "../web/blob.ts";

// The package leaves these out. `table.ts` bundles the web's streams if the source names `toWeb`.
Object.assign(stream.Readable, {
  fromWeb: (source: AsyncIterable<unknown>, options?: object): Readable =>
    stream.Readable.from(source, { objectMode: false, ...options }),
  toWeb: (source: Readable): ReadableStream => ReadableStream.from(source),
});

Object.assign(stream.Writable, {
  fromWeb(sink: WritableStream, options?: object): Writable {
    const writer = sink.getWriter();
    return new stream.Writable({
      ...options,
      write: (chunk, _encoding, done) => void writer.write(chunk).then(() => done(), done),
      final: (done) => void writer.close().then(() => done(), done),
    });
  },
  toWeb: (sink: Writable): WritableStream =>
    new WritableStream({
      write: (chunk) =>
        new Promise((resolve, reject) => sink.write(chunk, (error) => (error ? reject(error) : resolve()))),
      close: () => promises.finished(sink.end(), { readable: false }),
      abort: (reason) => void sink.destroy(reason),
    }),
});

Object.assign(stream.Duplex, missingMembers("stream.Duplex", "fromWeb toWeb"));

export const { promises } = stream;

async function bytes(source: AsyncIterable<unknown>): Promise<Uint8Array<ArrayBuffer>> {
  const pieces: Uint8Array[] = [];
  for await (const piece of source) pieces.push(toBytes(piece));
  return concatenate(pieces);
}

export const consumers = {
  arrayBuffer: async (source: AsyncIterable<unknown>): Promise<ArrayBuffer> => (await bytes(source)).buffer,
  blob: async (source: AsyncIterable<unknown>): Promise<Blob> => new Blob([await bytes(source)]),
  buffer: async (source: AsyncIterable<unknown>): Promise<Buffer> => adopt(await bytes(source)),
  text: async (source: AsyncIterable<unknown>): Promise<string> => decodeUtf8(await bytes(source)),
  json: async (source: AsyncIterable<unknown>): Promise<unknown> =>
    JSON.parse(decodeUtf8(await bytes(source))),
};

export default stream;
