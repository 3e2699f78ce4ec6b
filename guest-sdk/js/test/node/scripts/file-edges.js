// Options and corners of `fs` that are easy to get wrong without an error.

import { once } from "node:events";
import fs from "node:fs";
import fsp from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { byName, calledBack, eventsOf, pick } from "./helpers.js";

function tree(root, names) {
  for (const name of names.split(" ")) {
    fs.mkdirSync(path.dirname(`${root}/${name}`), { recursive: true });
    fs.writeFileSync(`${root}/${name}`, name);
  }
  return root;
}

const modeOf = (file) => (fs.statSync(file).mode & 0o7777).toString(8);
const timesOf = (file) => pick(fs.lstatSync(file), "atimeMs mtimeMs mtime");
const listing = (root) => fs.readdirSync(root, { recursive: true }).sort();

export default {
  "times are set and read back": () =>
    byName({
      seconds: () => [fs.utimesSync("target", 1000, 2000.5), timesOf("target")],
      dates: () => [
        fs.utimesSync("target", new Date(5), new Date(1700000000123)),
        fs.statSync("target").mtime.getTime(),
      ],
      strings: async () => [await fsp.utimes("target", "7", "8"), timesOf("target")],
      "through a link": () => [fs.utimesSync("link", 1, 2), timesOf("target")],
      "of a link": () => [fs.lutimesSync("link", 3, 4), fs.lstatSync("link").mtimeMs, timesOf("target")],
      "of a folder": () => [fs.utimesSync(tree("timed", "a"), 3, 4), timesOf("timed")],
      "by descriptor": async () => {
        const handle = await fsp.open("target");
        await handle.utimes(10, 20);
        await handle.close();
        return timesOf("target");
      },
      "as bigints": () => pick(fs.statSync("target", { bigint: true }), "mtimeMs mtimeNs size"),
      missing: () => fs.utimesSync("absent", 1, 1),
      "not a time": () => fs.utimesSync("target", {}, Number.NaN),
    }),

  async "a copy keeps what Node keeps"() {
    tree("source", "run.sh private/key sub/deep/file");
    fs.chmodSync("source/run.sh", 0o751);
    fs.chmodSync("source/private", 0o700);
    fs.chmodSync("source/private/key", 0o400);
    fs.utimesSync("source/run.sh", 100, 200);
    await fsp.cp("source", "copy", { recursive: true, preserveTimestamps: true });
    return byName({
      modes: () => listing("copy").map((name) => `${name} ${modeOf(`copy/${name}`)}`),
      times: () => fs.statSync("copy/run.sh").mtimeMs,
      "one file": () => [fs.cpSync("source/run.sh", "new/folder/run.sh"), modeOf("new/folder/run.sh")],
      filter: async () => [
        await fsp.cp("source", "some", { recursive: true, filter: async (from) => !from.endsWith("sub") }),
        listing("some"),
      ],
      "a promise from a sync filter": () =>
        fs.cpSync("source", "never", { recursive: true, filter: async () => true }),
      "without force": () => [
        fs.cpSync("target", "copy/run.sh", { force: false }),
        fs.readFileSync("copy/run.sh", "utf8"),
      ],
      errorOnExist: () => fsp.cp("target", "copy/run.sh", { force: false, errorOnExist: true }),
      "folder over file": () => fsp.cp("source", "target", { recursive: true }),
      "file over folder": () => fsp.cp("target", "source"),
      "onto itself": () => fsp.cp("target", "./target"),
      "into itself": () => fsp.cp("source", "source/sub/in", { recursive: true }),
      "not recursive": () => fsp.cp("source", "flat"),
      dereference: async () => [
        await fsp.cp("link", "plain", { dereference: true }),
        fs.lstatSync("plain").isFile(),
      ],
      "bad option": () => fs.cpSync("target", "x", { recursive: "yes" }),
      callback: () =>
        calledBack((done) => fs.cp("target", "by-callback", done)).then(([error]) => error ?? null),
    });
  },

  glob() {
    const cwd = tree(
      "globbed",
      "a.js b.ts .hidden.js src/c.js src/.dot/d.js src/deep/e.ts node_modules/x/f.js",
    );
    const find = (pattern, options) => () => fs.globSync(pattern, { cwd, ...options }).sort();
    const patterns =
      "* *.js **/*.js ** src/** src/*/ **/ {a,b}.* [ab].?s !(a).ts .* src/../*.ts ./src/*.js src absent/* a.js/* **/.dot/*";
    return byName({
      ...Object.fromEntries(patterns.split(" ").map((pattern) => [pattern, find(pattern)])),
      several: find(["*.js", "a.*", "src/*.js"]),
      absolute: find(path.resolve(cwd, "*.ts")),
      "excluded by pattern": find("**/*.js", { exclude: ["node_modules/**"] }),
      "excluded by function": find("**/*.js", { exclude: (name) => name.includes("node_modules") }),
      withFileTypes: () =>
        fs
          .globSync("src/*", { cwd: path.resolve(cwd), withFileTypes: true })
          .map((entry) => [entry.name, entry.parentPath, entry.isFile()])
          .sort(),
      promise: async () => (await Array.fromAsync(fsp.glob("**/*.ts", { cwd }))).sort(),
      callback: async () => (await promisify(fs.glob)("*.ts", { cwd })).sort(),
      "not a pattern": () => fs.globSync(5),
    });
  },

  "stats and entries": () =>
    byName({
      keys: () => Object.keys(fs.statSync("target")),
      classes: () =>
        [
          fs.statSync("target"),
          fs.statSync("target", { bigint: true }),
          fs.readdirSync(".", { withFileTypes: true })[0],
        ].map((each) => each.constructor.name),
      "a date is kept": () => ((stats) => Object.is(stats.mtime, stats.mtime))(fs.statSync("target")),
      "a date can be set": () => Object.assign(fs.statSync("target"), { mtime: 5 }).mtime,
      "names as buffers": () =>
        fs.readdirSync(tree("named", "é"), { withFileTypes: true, encoding: "buffer" })[0].name,
      "bad encoding": () => fs.readdirSync(".", "nonsense"),
      "the owner": () => [
        fs.statSync("target").uid === process.getuid(),
        fs.chownSync("target", process.getuid(), -1),
      ],
    }),

  devices: () =>
    byName({
      write: () => [fs.writeFileSync(os.devNull, "lost"), fs.appendFileSync(os.devNull, "lost")],
      read: () => fs.readFileSync("/dev/null", "utf8"),
      stat: () => [fs.existsSync("/dev/null"), fs.statSync("/dev/null").isCharacterDevice()],
      descriptor: () => fs.writeSync(fs.openSync("/dev/null", "w"), "four"),
      stream: () => eventsOf(fs.createWriteStream("/dev/null").end("x"), "error finish close"),
    }),

  "bad arguments are thrown, and failures go to the callback": () =>
    byName({
      path: () => fs.readFile({}, () => {}),
      mode: () => fs.chmod("target", "rwx", () => {}),
      access: () => fs.accessSync("target", 8),
      data: () => fs.writeFileSync("x", { not: "text" }),
      "an ArrayBuffer": () => fs.writeFileSync("x", new ArrayBuffer(1)),
      options: () => fs.readFileSync("target", 5),
      recursive: () => fs.mkdirSync("x", { recursive: "true" }),
      force: () => fs.rmSync("absent", { force: 1 }),
      range: () => fs.createReadStream("target", { start: 5, end: 1 }),
      failure: () => calledBack((done) => fs.readFile("absent", done)),
      aborted: () => fsp.readFile("target", { signal: AbortSignal.abort() }),
    }),

  async "a callback comes after ticks and promises"() {
    const order = [];
    const done = calledBack((callback) => fs.stat("target", () => callback(order.push("callback"))));
    for (let turn = 0; turn < 20; turn++) await undefined;
    order.push("promises");
    await done;
    return order;
  },

  async handles() {
    const handle = await fsp.open("handled", "w+");
    return byName({
      pieces: () => handle.writeFile(["one ", Buffer.from("two")]),
      readv: () => handle.readv([Buffer.alloc(3), Buffer.alloc(9)], 0),
      writev: () => promisify(fs.writev)(handle.fd, [Buffer.from("!")]),
      close: () => Promise.all([once(handle, "close"), handle.close()]),
      closed: () => handle.stat(),
      blob: async () => (await fs.openAsBlob("handled")).text(),
      async disposable() {
        const made = await fsp.mkdtempDisposable("scratch-");
        await made.remove();
        return fs.existsSync(made.path);
      },
    });
  },

  streams: () =>
    byName({
      fields: () =>
        pick(
          fs.createReadStream("target", { start: 1, end: 3 }).destroy(),
          "path flags mode start end pos pending autoClose",
        ),
      range: () => text(fs.createReadStream("target", { start: 1, end: 3 })),
      async "calls of the caller's own"() {
        const used = new Set();
        const noting = (name) => [name, (...args) => used.add(name) && fs[name](...args)];
        await once(
          fs
            .createReadStream("target", { fs: Object.fromEntries(["open", "read", "close"].map(noting)) })
            .resume(),
          "close",
        );
        return [...used];
      },
      async encoding() {
        await once(fs.createWriteStream("hex", "hex").end("6869"), "close");
        return fs.readFileSync("hex", "utf8");
      },
    }),
};
