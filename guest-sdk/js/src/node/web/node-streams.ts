// `toWeb` and `fromWeb`, which the package leaves out. The web's classes are taken from the globals, which
// `table.ts` provides if the source names `toWeb`.

import type { Duplex, default as NodeStream, Readable, Writable } from "node:stream";
import { abortError, codeOf, invalidType } from "../support/errors.ts";

type Streams = typeof NodeStream;
type Done = (error?: Error | null) => void;
type Pair = { readable: ReadableStream; writable: WritableStream };

function need(name: string, kind: string, value: unknown, method: string): void {
  if (typeof Object(value)[method] !== "function") throw invalidType(name, `an instance of ${kind}`, value);
}

/** A stream that was destroyed without an error was aborted, in the web's terms. */
const asWebError = (error: Error): Error =>
  codeOf(error) === "ERR_STREAM_PREMATURE_CLOSE" ? abortError() : error;

function readableToWeb(stream: Streams, source: Readable, options?: { strategy?: object }): ReadableStream {
  need("streamReadable", "stream.Readable", source, "pause");
  const { readableObjectMode: isObjects, readableHighWaterMark: highWaterMark } = source;
  let wasCancelled = false;
  return new ReadableStream(
    {
      start(output) {
        source.pause().on("data", (chunk) => {
          if (wasCancelled) return;
          output.enqueue(!isObjects && chunk instanceof Uint8Array ? new Uint8Array(chunk) : chunk);
          if (Number(output.desiredSize) <= 0) source.pause();
        });
        stream.finished(source, { writable: false }, (error) => {
          if (error) output.error(asWebError(error));
          else if (!wasCancelled) output.close();
        });
      },
      pull: () => void source.resume(),
      cancel(reason) {
        wasCancelled = true;
        source.destroy(reason);
      },
    },
    options?.strategy ?? { highWaterMark, size: (chunk) => (isObjects ? 1 : chunk.length) },
  );
}

function writableToWeb(stream: Streams, sink: Writable): WritableStream {
  need("streamWritable", "stream.Writable", sink, "write");
  return new WritableStream({
    start: (input) =>
      void stream.finished(sink, { readable: false }, (error) => error && input.error(asWebError(error))),
    write: (chunk) =>
      new Promise((resolve, reject) => sink.write(chunk, (error) => (error ? reject(error) : resolve()))),
    close: () => stream.promises.finished(sink.end(), { readable: false }),
    abort: (reason) => void sink.destroy(reason),
  });
}

/** Node's side of a pair of the web's streams, either of which may be missing. */
function fromWeb<Kind extends Readable | Writable>(
  Base: new (options: object) => Kind,
  pair: Partial<Pair>,
  options?: object,
): Kind {
  const reader = pair.readable?.getReader();
  const writer = pair.writable?.getWriter();
  const settle = (work: Promise<unknown> | undefined, done: Done): void =>
    void work?.then(() => done(), done);
  const made = new Base({
    ...options,
    read(this: Readable) {
      reader?.read().then(({ done, value }) => this.push(done ? null : value), fail);
    },
    write: (chunk: unknown, _encoding: string, done: Done) => settle(writer?.write(chunk), done),
    final: writer && ((done: Done) => settle(writer.close(), done)),
    destroy(error: Error | null, done: Done) {
      void Promise.allSettled([reader?.cancel(error), error ? writer?.abort(error) : writer?.close()]).then(
        () => done(error),
      );
    },
  });
  const fail = (error: Error): void => void made.destroy(error ?? abortError());
  for (const side of [reader, writer]) side?.closed.catch(fail);
  return made;
}

export function addWebForms(stream: Streams): void {
  Object.assign(stream.Readable, {
    toWeb: (source: Readable, options?: object) => readableToWeb(stream, source, options),
    fromWeb(readable: ReadableStream, options?: object): Readable {
      need("readableStream", "ReadableStream", readable, "getReader");
      return fromWeb(stream.Readable, { readable }, options);
    },
  });
  Object.assign(stream.Writable, {
    toWeb: (sink: Writable) => writableToWeb(stream, sink),
    fromWeb(writable: WritableStream, options?: object): Writable {
      need("writableStream", "WritableStream", writable, "getWriter");
      return fromWeb(stream.Writable, { writable }, options);
    },
  });
  Object.assign(stream.Duplex, {
    toWeb: (duplex: Duplex): Pair => ({
      readable: readableToWeb(stream, duplex),
      writable: writableToWeb(stream, duplex),
    }),
    fromWeb(pair: Pair, options?: object): Duplex {
      need("pair.readable", "ReadableStream", pair?.readable, "getReader");
      need("pair.writable", "WritableStream", pair.writable, "getWriter");
      return fromWeb(stream.Duplex, pair, { allowHalfOpen: false, ...options });
    },
  });
}
