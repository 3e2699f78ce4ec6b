// Corners of the web's classes, of Buffer, and of what a child is given.

import assert from "node:assert";
import { execFile, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import readline from "node:readline";
import stream from "node:stream";
import { inspect, promisify } from "node:util";
import { byName, pick } from "./helpers.js";

const { subtle } = crypto;
const hex = (memory) => Buffer.from(memory).toString("hex");
const bytes = (length) => Uint8Array.from({ length }, (_, index) => index);
/** The two engines word their own errors differently, and only Node gives some of them a code. */
const nameOnly = (error) => error.name;

export default {
  "Buffer's text": () =>
    byName({
      "a write ends on a whole character": () =>
        ["utf8", "utf16le", "hex", "base64url"].map((encoding) => Buffer.alloc(5).write("ab€😀ff", encoding)),
      sizes: () =>
        ["utf8", "ucs2", "latin1", "hex", "base64", "unknown"].map((encoding) =>
          Buffer.byteLength("YQ==é=", encoding),
        ),
      ascii: () => Buffer.from([0x41, 0xc1]).toString("ascii"),
      "half a pair": () => Buffer.from("\ud83d", "utf16le").toString("utf16le").charCodeAt(0),
      fill: () => [
        Buffer.alloc(5, "é"),
        Buffer.alloc(4).fill("6162", 1, "hex"),
        Buffer.alloc(3, Uint8Array.of(1, 2)),
      ],
      "nothing to fill with": () => Buffer.alloc(2, "zz", "hex"),
      search: () =>
        ((text) => [
          text.indexOf("b", -3),
          text.lastIndexOf("ab"),
          text.indexOf("62", "hex"),
          text.includes(256 + 97),
          text.lastIndexOf("a", -9),
        ])(Buffer.from("abcab")),
      "a search by units": () => Buffer.from("\u6100b a", "ucs2").indexOf("a", "ucs2"),
      slices: () => [Buffer.from("héllo").latin1Slice(1, 3), Buffer.alloc(4).utf8Write("abc", 2)],
      shown: () => inspect(Buffer.alloc(51)),
    }),

  "Buffer's numbers and memory": () =>
    byName({
      written() {
        const buffer = Buffer.alloc(26);
        buffer.writeBigInt64BE(
          -2n,
          buffer.writeDoubleLE(Number.NaN, buffer.writeFloatBE(0.1, buffer.writeIntLE(-(2 ** 40), 0, 6))),
        );
        return [buffer, buffer.readIntLE(0, 6), buffer.readBigUInt64BE(18), buffer.readUint16BE(4)];
      },
      "an offset as text": () => Buffer.alloc(4).readUInt8("1"),
      "half an offset": () => Buffer.alloc(4).readUInt8(0.5),
      "too large": () => Buffer.alloc(4).writeUInt8(256),
      "past the end": () => Buffer.alloc(1).readUInt16LE(),
      "a slice shares": () => ((whole) => [whole.slice(1).fill(9), whole])(Buffer.alloc(2)),
      derived: () => [
        Buffer.of(1, 2).map((byte) => byte * 2),
        Buffer.of(1, 2).subarray(1),
        Buffer.of(1, 2, 3, 4).swap16(),
      ],
      sources: () => [
        Buffer.from(Uint16Array.of(258)),
        Buffer.copyBytesFrom(Uint16Array.of(258)),
        Buffer.from(JSON.parse(JSON.stringify(Buffer.of(7)))),
      ],
      concat: () => [1, 4].map((length) => Buffer.concat([Buffer.of(1), Uint8Array.of(2)], length)),
      order: () => [Buffer.of(200), Buffer.of(1, 0), Buffer.of(1)].sort(Buffer.compare),
    }),

  "requests and responses": () =>
    byName(
      {
        hints: () =>
          pick(
            new Request("http://a.test/", { credentials: "include" }).clone(),
            "credentials cache mode keepalive",
          ),
        "a body is taken": () =>
          ((first) => [new Request(first).bodyUsed, first.bodyUsed])(
            new Request("http://a.test/", { method: "POST", body: "x" }),
          ),
        "a clone has its own": () =>
          ((first) => Promise.all([first.clone().text(), first.text()]))(
            new Request("http://a.test/", { method: "PUT", body: "x" }),
          ),
        credentials: () => new Request("http://user:word@a.test/"),
        redirect: () => new Request("http://a.test/", { redirect: "never" }),
        "a redirect's status": () => Response.redirect("http://a.test/", 200),
        "no JSON": () => Response.json(undefined),
        "a locked stream": () =>
          ((source) => source.getReader() && new Response(source))(new ReadableStream()),
        "a blob's type": async () =>
          (await new Response("", { headers: { "content-type": "Text/HTML; charset=utf-8" } }).blob()).type,
        async multipart() {
          const form = new FormData();
          form.append('a"é', "one\r\n--two");
          form.append("file", new Blob([bytes(256)], { type: "x/y" }), "é.bin");
          const [field, [, file]] = await new Response(form).formData();
          return [field, pick(file, "name type"), await file.bytes()];
        },
        "not a form": () => new Response("x").formData(),
      },
      nameOnly,
    ),

  "blobs, URLs and decoders": () =>
    byName(
      {
        "text is no list of parts": () => new Blob("text"),
        "nothing of its own": () => [Object.keys(new File([], "a")), inspect(new Blob(["ab"]))],
        cloned: async () =>
          ((file, copy = structuredClone(file)) => [copy === file, copy.size])(new Blob(["ab"])),
        "into a buffer of the reader's": async () =>
          (await new Blob(["ab"]).stream().getReader({ mode: "byob" }).read(new Uint8Array(9))).value,
        "a bad href changes nothing"() {
          const url = new URL("http://a.test/b");
          assert.throws(() => Object.assign(url, { href: "" }));
          return url.href;
        },
        "no parameters": () => [
          String(new URLSearchParams(null)),
          new URL("http://a.test/").searchParams instanceof URLSearchParams,
        ],
        "a sequence that cannot go on": () =>
          [[0xe0, 0x80], [0xe0, 0xa0], [0xc0]].map((start) =>
            new TextDecoder().decode(Uint8Array.from(start), { stream: true }),
          ),
      },
      nameOnly,
    ),

  subtle: () =>
    byName(
      {
        async HMAC() {
          const key = await subtle.importKey("raw", bytes(20), { name: "HMAC", hash: "SHA-256" }, true, [
            "sign",
            "verify",
          ]);
          const signature = await subtle.sign("HMAC", key, bytes(3));
          const verdicts = await Promise.all(
            [3, 4].map((length) => subtle.verify("HMAC", key, signature, bytes(length))),
          );
          return [hex(signature), verdicts, key.algorithm, await subtle.exportKey("jwk", key)];
        },
        async "a key from a password"() {
          const password = await subtle.importKey("raw", bytes(8), "PBKDF2", false, ["deriveKey"]);
          const how = { name: "PBKDF2", hash: "SHA-1", salt: bytes(8), iterations: 3 };
          const key = await subtle.deriveKey(how, password, { name: "AES-GCM", length: 256 }, false, [
            "encrypt",
            "decrypt",
          ]);
          const mode = { name: "AES-GCM", iv: bytes(12), additionalData: bytes(2) };
          const sealed = await subtle.encrypt(mode, key, bytes(5));
          const forged = await subtle
            .decrypt({ ...mode, additionalData: bytes(3) }, key, sealed)
            .catch(nameOnly);
          return [
            hex(sealed),
            hex(await subtle.decrypt(mode, key, sealed)),
            forged,
            // The error's name differs between releases of Node 24.
            await subtle.exportKey("raw", key).catch(({ name }) => name.startsWith("InvalidAccess")),
          ];
        },
        async "other modes"() {
          const modes = [
            { name: "AES-CBC", iv: bytes(16) },
            { name: "AES-CTR", counter: bytes(16), length: 64 },
          ];
          const seal = async (mode) =>
            hex(
              await subtle.encrypt(
                mode,
                await subtle.importKey("raw", bytes(16), mode.name, false, ["encrypt"]),
                bytes(20),
              ),
            );
          return Promise.all(modes.map(seal));
        },
        HKDF: async () =>
          hex(
            await subtle.deriveBits(
              { name: "HKDF", hash: "SHA-512", salt: bytes(1), info: bytes(2) },
              await subtle.importKey("raw", bytes(8), "HKDF", false, ["deriveBits"]),
              64,
            ),
          ),
        "the wrong use": async () =>
          subtle.sign(
            "HMAC",
            await subtle.generateKey({ name: "HMAC", hash: "SHA-1" }, false, ["verify"]),
            bytes(1),
          ),
      },
      nameOnly,
    ),

  "streams of both kinds": () =>
    byName({
      finished: () =>
        ((source) => Promise.all([stream.promises.finished(source), source.cancel()]))(new ReadableStream()),
      addAbortSignal: () =>
        stream.addAbortSignal(AbortSignal.abort(), new ReadableStream()).getReader().read(),
      "any typed array": () => new stream.PassThrough().end(Uint16Array.of(258)).read(),
      async "writes keep their order"() {
        const output = fs.createWriteStream("ordered");
        output.write("first ");
        output.on("open", () => process.nextTick(() => output.end("second")));
        await once(output, "close");
        return fs.readFileSync("ordered", "utf8");
      },
      async "two loops share the lines"() {
        const lines = readline.createInterface({ input: stream.Readable.from(["a\nb\nc"]) });
        const seen = [];
        for await (const outer of lines) seen.push(outer, await Array.fromAsync(lines));
        return seen;
      },
      "an abort after the call"() {
        const controller = new AbortController();
        process.nextTick(() => controller.abort());
        return fs.promises.readFile("target", { signal: controller.signal });
      },
    }),

  "what a child is given": () =>
    byName({
      "inherited variables"() {
        const env = Object.assign(Object.create({ INHERITED: "yes" }), { OWN: 1, PATH: "/usr/bin:/bin" });
        return spawnSync("sh", ["-c", "echo $INHERITED $OWN"], { env, encoding: "utf8" }).stdout;
      },
      "a child of process.env": () => [
        Object.assign(Object.create(process.env), { KEPT_APART: "1" }).KEPT_APART,
        process.env.KEPT_APART,
      ],
      "its own user": () => spawnSync("true", { uid: process.getuid() }).status,
      "bytes, for no encoding": async () =>
        (await promisify(execFile)("echo", ["a"], { encoding: null })).stdout,
      "arguments as text": () => spawnSync("echo", "a b"),
      "a negative timeout": () => spawnSync("true", { timeout: -1 }),
    }),

  "a time zone of its own"() {
    const { TZ } = process.env;
    process.env.TZ = "Asia/Kolkata";
    const hours = new Date(0).getHours();
    process.env.TZ = TZ;
    return [hours, new Date(0).getHours()];
  },
};
