// Cases whose results differ from Node's on purpose. sandbox.test.ts says what they must be.

import { exec, execFileSync, execSync, fork, spawn } from "node:child_process";
import { createHash, createSign } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { createRequire } from "node:module";
import net from "node:net";
import os from "node:os";
import { promisify } from "node:util";
import { Script } from "node:vm";
import { Worker } from "node:worker_threads";
import { byName as outcomesByName } from "./helpers.js";

const byName = (works) => outcomesByName(works, (error) => `${error.code} | ${error.message}`);

export default {
  denied: () =>
    byName({
      read: () => fs.readFileSync("target"),
      list: () => fs.promises.readdir("."),
      glob: () => fs.globSync("*"),
      stream: () => once(fs.createReadStream("target"), "open"),
      watch: () => fs.watch("target"),
      write: () => fs.writeFileSync("target", "overwritten"),
      utimes: () => fs.utimesSync("target", 0, 0),
      open: () => fs.openSync("target", "w"),
      mkdir: () => fs.mkdirSync("new/folder", { recursive: true }),
      remove: () => fs.rmSync("target", { force: true }),
      execFileSync: () => execFileSync("cat", ["target"]),
      spawn: () => once(spawn("cat", ["target"]), "spawn"),
      plainCommand: () => execSync("cat target"),
      shellCommand: () => promisify(exec)("cat target | wc"),
      userName: () => os.userInfo().username,
      fetch: () => fetch(`http://${process.env.SERVER}/echo`),
      request: () => once(http.get(`http://${process.env.SERVER}/echo`), "response"),
    }),
  hidden: () => [
    process.env.GRANTED,
    Object.keys(process.env).filter((name) => /^(GRANTED|PATH|SERVER|TZ)$/.test(name)),
    fs.existsSync("target"),
  ],
  plainCommand: async () => [String(execSync("cat 'target'")), (await promisify(exec)("cat target")).stdout],
  unsupported: () =>
    byName({
      Worker: () => new (class extends Worker {})("worker.js"),
      localPort: () => net.createConnection({ port: 1, localPort: 1 }),
      socketPath: () => http.request({ socketPath: "own.sock" }),
      "fast.node": () => createRequire(import.meta.url)("./fast.node"),
      dlopen: () => process.dlopen({}, "fast.node"),
      fork: () => fork("child.js"),
      symlink: () => fs.promises.symlink("target", "another"),
      runInNewContext: () => new Script("1").runInNewContext(),
      timeout: () => new Script("1").runInThisContext({ timeout: 5 }),
      ignore: () => fs.watch(".", { ignore: "*.log" }),
      chown: () => fs.chownSync("target", process.getuid() + 1, -1),
      outputLength: () => createHash("sha256", { outputLength: 4 }),
      createSign: () => createSign("sha256"),
      "Atomics.wait": () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),

      "de-DE": () => (1.5).toLocaleString("de-DE"),
    }),
  output() {
    console.log("plain", "words");
    console.warn("%d things", 2, { a: [1] });
    for (const name of Object.keys(process.env)) if (name !== "SERVER") delete process.env[name];
    console.log(process.env);
    process.stdout.write("written\n");
    execFileSync("cat", ["target"], { stdio: "inherit" });
  },
  async processes() {
    const child = spawn("cat");
    const look = () =>
      byName({
        exists: () => fs.existsSync(`/proc/${child.pid}/stat`),
        read: () => fs.readFileSync(`/proc/${child.pid}/stat`),
      });
    const living = await look();
    child.stdin.end();
    await once(child, "close");
    return [living, await look()];
  },
  exit: () => process.exit(3),
};
