import { createInterface } from "node:readline";
import readlinePromises from "node:readline/promises";
import { PassThrough, Readable, Transform, Writable } from "node:stream";
import { buffer, json, text } from "node:stream/consumers";
import { finished, pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import zlib from "node:zlib";
import { eventsOf, outcomes } from "./helpers.js";

const shouting = () =>
  new Transform({ transform: (chunk, _, done) => done(null, String(chunk).toUpperCase()) });
/** `printf 'hello\n' | gzip -n` */
const GZIPPED = Buffer.from("1f8b0800000000000003cb48cdc9c9e7020020303a3606000000", "hex");

export default {
  async "a pipeline transforms, through streams and generators"() {
    const written = [];
    const sink = new Writable({
      highWaterMark: 1,
      write: (chunk, _, done) => setTimeout(done, written.push(chunk)),
    });
    async function* doubled(source) {
      for await (const chunk of source) yield `${chunk}${chunk}`;
    }
    await pipeline(Readable.from(["a", "b"]), shouting(), doubled, sink);
    return Buffer.concat(written);
  },
  "a failure travels through a pipeline": () =>
    outcomes([
      () =>
        pipeline(
          Readable.from(["a"]),
          new Writable({ write: (_chunk, _encoding, done) => done(new RangeError("full")) }),
        ),
      () => finished(new PassThrough().destroy()),
      () => pipeline(new PassThrough(), new PassThrough(), { signal: AbortSignal.timeout(1) }),
      () => eventsOf(new PassThrough().end().end("late"), "error close"),
    ]),
  "a character may be split between chunks": () =>
    Array.fromAsync(
      Readable.from([Buffer.of(0xe2, 0x82), Buffer.of(0xac)], { objectMode: false }).setEncoding("utf8"),
    ),
  "Node's streams and the web's convert": () =>
    outcomes([
      () => text(Readable.fromWeb(new Response("from the web").body)),
      () => json(Readable.toWeb(Readable.from([Buffer.from("[1]")]))),
      () => buffer(ReadableStream.from(["\ud83d", "\ude00"]).pipeThrough(new TextEncoderStream())),
    ]),
  async "readline splits on any line ending"() {
    const input = Readable.from(["a\r", "\nb\n\nc\rd", Buffer.of(0xc3), Buffer.of(0xa9)]);
    const lines = [];
    const reader = createInterface({ input, crlfDelay: Infinity }).on("line", (line) => lines.push(line));
    return [await eventsOf(reader, "close"), lines];
  },
  async "readline asks a question"() {
    const [input, output] = [new PassThrough(), new PassThrough()];
    const reader = readlinePromises.createInterface({ input, output });
    const answer = reader.question("Name? ");
    input.write("Ada\n");
    return [await answer, reader.close(), output.read()];
  },
  "zlib reads gzip, and what it wrote": () =>
    outcomes([
      () => zlib.gunzipSync(GZIPPED),
      () => zlib.gunzipSync(Buffer.concat([GZIPPED, GZIPPED])),
      () => text(Readable.from([GZIPPED, GZIPPED]).pipe(zlib.createGunzip())),
      () => zlib.unzipSync(zlib.gzipSync("é".repeat(9), { level: 9 })),
      () => zlib.inflateSync(zlib.deflateSync("zlib")),
      () => zlib.inflateRawSync(zlib.deflateRawSync("")),
      () => promisify(zlib.gunzip)(GZIPPED),
      () => text(Readable.from(["str", "eamed"]).pipe(zlib.createGzip()).pipe(zlib.createGunzip())),
    ]),
  "zlib refuses damaged input": () =>
    outcomes([
      () => zlib.gunzipSync("this is not gzip at all"),
      () => zlib.gunzipSync("no"),
      () => zlib.gunzipSync(GZIPPED.subarray(0, 14)),
      () => zlib.gunzipSync(GZIPPED.subarray(0, -3)),
      () => zlib.gunzipSync(Buffer.from(GZIPPED).fill(0, 18, 19)),
      () => zlib.gunzipSync(GZIPPED, { maxOutputLength: 1 }),
      () => zlib.gunzipSync(""),
      () => zlib.inflateSync("not zlib"),
      () => text(zlib.createGunzip().end("this is not gzip at all")),
    ]),
};
