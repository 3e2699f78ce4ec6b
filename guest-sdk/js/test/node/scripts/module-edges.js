// Corners of the modules that compute, and what large libraries touch as they load.

import assert from "node:assert";
import { Console } from "node:console";
import crypto from "node:crypto";
import channels from "node:diagnostics_channel";
import events, { EventEmitter } from "node:events";
import os from "node:os";
import path from "node:path";
import { createHistogram, monitorEventLoopDelay } from "node:perf_hooks";
import readline from "node:readline";
import stream from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { StringDecoder } from "node:string_decoder";
import timers from "node:timers/promises";
import util from "node:util";
import v8 from "node:v8";
import vm from "node:vm";
import threads from "node:worker_threads";
import zlib from "node:zlib";
import { byName, pick } from "./helpers.js";

const KEY = Buffer.alloc(32, 1);
const LONG = "The quick brown fox jumps over the lazy dog. ".repeat(5);

function written(use) {
  const output = new stream.PassThrough({ encoding: "utf8" });
  use(output);
  return output.read();
}

export default {
  matchesGlob: () =>
    ["*.key", "**/*.key", "**/.env*", "src/**", "{a,b}.[kt]*", "!(a).key", "/abs/*", "a\\*"].map((pattern) =>
      ["a.key", "src/b.key", ".env", "x/.env.local", "/abs/c", "./a.key", "a/x"].filter((name) =>
        path.matchesGlob(name, pattern),
      ),
    ),

  "Windows paths": () =>
    ["C:\\a\\..\\b.txt", "c:rel/x", "\\\\server\\share\\d\\", "/a//b", "..\\x", "", "\\\\?\\C:\\x"].map(
      (given) => [
        ...["normalize", "parse", "dirname", "basename", "isAbsolute"].map((name) => path.win32[name](given)),
        path.win32.resolve("C:\\base", given),
        path.win32.relative("C:\\base", path.win32.resolve("C:\\", given)),
        path.win32.format(path.win32.parse(given)),
      ],
    ),

  async diagnostics_channel() {
    const seen = [];
    const hear = (message, name) => seen.push([name, { ...message }]);
    const tracing = channels.tracingChannel("work");
    channels.subscribe("news", hear);
    channels.channel("news").publish({ a: 1 });
    tracing.subscribe({ start: hear, end: hear, asyncEnd: hear, error: hear });
    await tracing.tracePromise(async (value) => value + 1, {}, undefined, 1);
    await tracing.tracePromise(() => Promise.reject("no")).catch(() => {});
    return [seen, channels.unsubscribe("news", hear), channels.hasSubscribers("news")];
  },

  parseArgs() {
    const options = {
      file: { type: "string", short: "f" },
      tag: { type: "string", multiple: true, default: ["x"] },
      loud: { type: "boolean", short: "l" },
    };
    const lines = [
      "-lfa.txt rest",
      "--file=a=b --tag 1 --tag 2",
      "--no-loud -- --file",
      "--file",
      "--file --loud",
      "--other",
      "--loud=1",
      "- -f -",
    ];
    const parse = (line) => () =>
      util.parseArgs({
        args: line.split(" "),
        options,
        allowPositionals: true,
        allowNegative: true,
        tokens: true,
      });
    return byName(Object.fromEntries(lines.map((line) => [line, parse(line)])), (error) => error.message);
  },

  util: () =>
    byName({
      parseEnv: () =>
        util.parseEnv(
          `# note\nexport A=1 # one\nB="two\\nlines"\nC='a # b'\n D = spaced \nE=\nnothing\nF="x\ny"`,
        ),
      styleText: () =>
        util.styleText(["red", "bold"], `a${util.styleText("blue", "b", { validateStream: false })}c`, {
          validateStream: false,
        }),
      MIMEType: () => String(new util.MIMEType(' Text/HTML ; Charset="utf 8";x=1;x=2')),
      "a promisified function's name": () => util.promisify(function named(_a, _b) {}).name,
      "a falsy rejection": () =>
        new Promise((resolve) => util.callbackify(() => Promise.reject(null))(resolve)),
      "a deprecated class": () => new (util.deprecate(class Old {}, "old"))() instanceof Object,
      "a forged tag": () =>
        ["Date", "Map", "RegExp"].map((kind) => util.types[`is${kind}`]({ [Symbol.toStringTag]: kind })),
      isProxy: () => [new Proxy({}, {}), {}].map(util.types.isProxy),
      errors: () => [util.getSystemErrorName(-2), util.getSystemErrorMessage(-2)],
      aborted: () => util.aborted(AbortSignal.abort(), {}),
      isDeepStrictEqual: () =>
        [
          [new URLSearchParams("a=1"), new URLSearchParams("a=2")],
          [new Error("a", { cause: 1 }), new Error("a")],
          [new Set([{}, 1]), new Set([1, {}])],
          [new Float32Array([0]), new Float32Array([-0])],
        ].map((pair) => util.isDeepStrictEqual(...pair)),
    }),

  assert: () =>
    byName(
      {
        short: () => assert.strictEqual(1, 2),
        partial: () => assert.partialDeepStrictEqual({ a: [1, 2, 3], b: 1 }, { a: [1, 3] }),
        missing: () => assert.throws(() => {}, TypeError),
        match: () => assert.match("a", /b/),
        ifError: () => assert.ifError(new Error("oh")),
        "another error passes through": () =>
          assert.doesNotThrow(() => assert.fail(new RangeError("mine")), TypeError),
      },
      (error) => pick(error, "name message operator"),
    ),

  events: () =>
    byName({
      errorMonitor() {
        const seen = [];
        new EventEmitter()
          .on(events.errorMonitor, (error) => seen.push(error))
          .on("error", () => seen.push("handled"))
          .emit("error", 1);
        return seen;
      },
      captureRejections() {
        const emitter = new EventEmitter({ captureRejections: true }).on("go", () => Promise.reject("late"));
        emitter.emit("go");
        return new Promise((resolve) => emitter.on("error", resolve));
      },
      unhandled: () => new EventEmitter().emit("error", "text"),
      "one listener's count": () =>
        new EventEmitter().on("a", String).on("a", Number).listenerCount("a", Number),
      limits: () =>
        [new EventEmitter(), new EventTarget(), new AbortController().signal].map(events.getMaxListeners),
      async "a leak's warning"() {
        new EventEmitter().setMaxListeners(1).on("a", String).on("a", Number);
        for await (const [warning] of events.on(process, "warning"))
          if (warning.count) return warning.message;
      },
      "the order of abort listeners"() {
        const seen = [];
        const controller = new AbortController();
        const either = AbortSignal.any([controller.signal]);
        controller.signal.addEventListener("abort", (event) =>
          seen.push(["first", either.aborted, event.isTrusted]),
        );
        controller.signal.onabort = () => seen.push("second");
        controller.abort();
        return seen;
      },
    }),

  zlib: () =>
    byName({
      options: () =>
        [{ strategy: zlib.constants.Z_HUFFMAN_ONLY }, { windowBits: 9 }, { level: 0 }].map((options) =>
          zlib.deflateSync(LONG, options).subarray(0, 2),
        ),
      dictionary: () =>
        String(zlib.inflateSync(zlib.deflateSync(LONG, { dictionary: KEY }), { dictionary: KEY })),
      "no dictionary": () => zlib.inflateSync(zlib.deflateSync(LONG, { dictionary: KEY })),
      "cut short, on purpose": () =>
        String(
          zlib.gunzipSync(zlib.gzipSync(LONG).subarray(0, -8), { finishFlush: zlib.constants.Z_SYNC_FLUSH }),
        ),
      "bad level": () => zlib.gzipSync("", { level: 10 }),
      crc32: () => zlib.crc32("b", zlib.crc32("a")),
      class: () => [zlib.createGzip() instanceof zlib.Gzip, zlib.createGunzip().constructor.name],
      async flush() {
        const deflate = zlib.createDeflateRaw();
        deflate.write("so far");
        await new Promise((resolve) => deflate.flush(zlib.constants.Z_SYNC_FLUSH, resolve));
        return String(zlib.inflateRawSync(deflate.read(), { finishFlush: zlib.constants.Z_SYNC_FLUSH }));
      },
      "much output for a slow reader": async () =>
        (await buffer(zlib.createGunzip().end(zlib.gzipSync(Buffer.alloc(300_000))))).length,
      "the web's streams": () =>
        text(
          new Blob([LONG])
            .stream()
            .pipeThrough(new CompressionStream("gzip"))
            .pipeThrough(new DecompressionStream("gzip")),
        ),
    }),

  "a cipher gives its output as it goes": () =>
    [
      ["aes-256-cbc", 16],
      ["aes-256-ctr", 16],
      ["aes-256-ecb", 0],
      ["aes-256-gcm", 12],
      ["aes-256-gcm", 16],
      ["chacha20-poly1305", 12],
    ].map(([name, ivBytes]) => {
      const iv = Buffer.alloc(ivBytes, 255);
      const cipher = crypto.createCipheriv(name, crypto.createSecretKey(KEY), iv);
      const pieces = [
        ...["é", LONG, "", "sixteen letters!"].map((piece) => cipher.update(piece)),
        cipher.final(),
      ];
      const decipher = crypto.createDecipheriv(name, KEY, iv);
      if (/gcm|poly/.test(name)) decipher.setAuthTag(cipher.getAuthTag());
      const plain = pieces.map((piece) => decipher.update(piece, undefined, "utf8"));
      return [pieces.map((piece) => piece.toString("hex")), plain, decipher.final("utf8")];
    }),

  hashes: () =>
    byName({
      "in a pipe": () =>
        text(stream.Readable.from(["a", "b"]).pipe(crypto.createHash("sha256")).setEncoding("hex")),
      "written with an encoding": () => crypto.createHash("md5").end("6869", "hex").read(),
      names: () => ["SHA-256", "RSA-SHA1", "sha512-224", "sha3-224"].map((name) => crypto.hash(name, "x")),
      classes: () =>
        [crypto.createHash("md5"), crypto.createHmac("md5", "k")].map((each) => each.constructor.name),
      "a key object": () =>
        crypto.createHmac("sha1", crypto.createSecretKey("6869", "hex")).update("x").digest("base64url"),
      "text is no secret to compare": () => crypto.timingSafeEqual("a", "a"),
    }),

  console: () =>
    written((output) => {
      const { log, group, groupEnd, table, count, assert } = new Console({
        stdout: output,
        groupIndentation: 3,
      });
      group("top");
      log("two\nlines", { a: 1 });
      groupEnd();
      table([{ a: 1, b: "漢" }, { a: [1, 2] }, 5]);
      table(new Map([["k", 1]]));
      count();
      assert(false, "%d left", 2);
    }),

  "text in pieces": () =>
    byName({
      decoders: () =>
        ["utf8", "utf16le", "base64url", "hex"].map((encoding) => {
          const decoder = new StringDecoder(encoding);
          return [
            ...Array.from(Buffer.from("a€😀!"), (byte) => decoder.write(Buffer.of(byte))).join(""),
            decoder.end(),
          ].join("");
        }),
      lines: () =>
        Array.fromAsync(readline.createInterface({ input: stream.Readable.from(["a\r", "\nb\u2028c\rd"]) })),
      cursor: () =>
        written((output) => [
          readline.cursorTo(output, 1, 2),
          readline.moveCursor(output, -1, 2),
          readline.clearLine(output, 0),
        ]),
    }),

  streams: () =>
    byName({
      highWaterMark: () => new stream.PassThrough().readableHighWaterMark,
      duplexPair: () => (([one, other]) => text(one.end("across") && other))(stream.duplexPair()),
      "a duplex from the web": () => text(stream.Duplex.fromWeb(new TransformStream()).end("through")),
      "bytes for the web": async () =>
        (
          await stream.Readable.toWeb(stream.Readable.from([KEY], { objectMode: false }))
            .getReader()
            .read()
        ).value,
      async "ticks that wait for their reader"() {
        const ticks = timers.setInterval(1, "tick");
        return [await ticks.next(), await ticks.next(), await ticks.return()];
      },
    }),

  "what libraries probe": () =>
    byName({
      machine: () => [os.hostname(), os.release(), os.version(), process.getuid(), process.getegid()],
      memory: () => [
        process.memoryUsage().heapUsed > 0,
        process.memoryUsage.rss() > 0,
        v8.getHeapStatistics().used_heap_size > 0,
      ],
      snapshot: () => Boolean(v8.startupSnapshot.isBuildingSnapshot()),
      navigator: () => navigator.userAgent,
      vm: () => [
        vm.runInThisContext("1 + 1"),
        new vm.Script("typeof process").runInThisContext(),
        vm.compileFunction("return a", ["a"])(3),
      ],
      "a script that does not parse": () => new vm.Script("let let"),
      Atomics() {
        const cells = new Int32Array(new SharedArrayBuffer(8));
        return [
          Atomics.wait(cells, 0, 0, 1),
          Atomics.add(cells, 0, 5),
          Atomics.compareExchange(cells, 0, 5, 7),
          Atomics.wait(cells, 0, 0),
          cells,
        ];
      },
      async MessageChannel() {
        const { port1, port2 } = new MessageChannel();
        for (const message of [new Map([[1, 2]]).size, { second: true }]) port1.postMessage(message);
        const received = [
          threads.receiveMessageOnPort(port2),
          await new Promise((resolve) => port2.on("message", resolve)),
        ];
        port1.close();
        return received;
      },
      markAsUncloneable: () => ((value) => structuredClone(threads.markAsUncloneable(value) ?? value))({}),
      histograms() {
        const histogram = createHistogram();
        for (const value of [1, 2, 9]) histogram.record(value);
        const delay = monitorEventLoopDelay();
        return [
          pick(histogram, "min max mean count"),
          histogram.percentile(50),
          delay.enable(),
          delay.disable(),
        ];
      },
      async PerformanceObserver() {
        const heard = new Promise((resolve) => new PerformanceObserver(resolve).observe({ type: "measure" }));
        performance.measure("span", { start: 1, duration: 2 });
        return pick((await heard).getEntries()[0], "name startTime duration");
      },
    }),
};
