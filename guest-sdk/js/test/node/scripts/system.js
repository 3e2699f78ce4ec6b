import fs from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import os from "node:os";
import path from "node:path";
import imported from "node:process";
import { isatty } from "node:tty";
import { isMainThread } from "node:worker_threads";
import { calledBack, outcomes, pick } from "./helpers.js";

export default {
  "os describes the machine": () => [
    ["homedir", "platform", "arch", "type", "endianness", "hostname", "release"].map((name) => os[name]()),
    fs.statSync(os.tmpdir()).isDirectory(),
    pick(os.userInfo(), "username uid gid"),
    [os.EOL, os.constants.signals.SIGKILL],
  ],
  "whether a process lives": () => {
    // The ids stay below this on Linux and macOS.
    const absent = 2 ** 22;
    const ask = (pid) => {
      try {
        return process.kill(pid, 0);
      } catch ({ code }) {
        return code === "EPERM" || code;
      }
    };
    return [process.pid < absent, ask(process.pid), ask(1), ask(absent)];
  },
  "process describes the session": () => [
    [process.cwd(), process.platform, process.arch, imported === process, String(process)],
    [
      Number.isInteger(process.pid),
      process.kill(process.pid, 0),
      process.uptime() > 0,
      process.argv.length > 1,
    ],
    [process.stdout.isTTY, process.stdout.columns, isatty(1), isMainThread, global === globalThis],
  ],
  "classes keep their names": () =>
    [
      AbortSignal,
      AbortController,
      URL,
      URLSearchParams,
      Headers,
      Request,
      Response,
      Blob,
      Buffer,
      TextDecoder,
      Event,
      ReadableStream,
    ].map(({ name }) => name),
  "variables are read, set, listed and deleted"() {
    process.env.ADDED = 5;
    const before = [
      process.env.GRANTED,
      process.env.ADDED,
      "ADDED" in process.env,
      pick({ ...process.env }, "GRANTED ADDED"),
    ];
    delete process.env.GRANTED;
    return [
      before,
      process.env.GRANTED,
      Object.keys(process.env).includes("GRANTED"),
      JSON.parse(JSON.stringify(process.env)).ADDED,
    ];
  },
  "chdir moves relative paths"() {
    const home = process.cwd();
    fs.mkdirSync("moved");
    return outcomes([
      () => process.chdir("moved"),
      () => fs.writeFileSync("here", ""),
      () => [process.cwd(), path.resolve("x"), fs.existsSync(`${home}/moved/here`)],
      () => process.chdir("absent"),
      () => process.chdir("here"),
      () => process.chdir(home),
    ]);
  },
  async "process has events"() {
    const uncaught = calledBack((done) => process.once("uncaughtException", done));
    setTimeout(() => {
      throw new RangeError("in a timer");
    });
    const warned = calledBack((done) => process.once("warning", done));
    process.emitWarning("careful", "MyWarning", "MINE");
    return [await uncaught, await warned];
  },
  async "built-in modules are required and imported at run time"() {
    const load = createRequire(import.meta.url);
    return outcomes([
      () => [
        load("node:path").join === path.join,
        load("fs") === fs,
        load.resolve("os"),
        ["fs", "node:os", "left-pad"].map(isBuiltin),
      ],
      () => load("not-installed"),
      async () => (await import("node:os")).EOL,
      () => process.getBuiltinModule("node:fs") === fs,
    ]);
  },
};
