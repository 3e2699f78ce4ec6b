// Cases whose results differ from Node's on purpose. sandbox.test.ts says what they must be.

import { exec, execFileSync, execSync, fork, spawn } from "node:child_process";
import { createSign } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { createRequire } from "node:module";
import net from "node:net";
import os from "node:os";
import { promisify } from "node:util";
import { Script } from "node:vm";
import { Worker } from "node:worker_threads";
import { outcomes } from "./helpers.js";

/** For each name, what it gives, or the code and message of what it throws. */
async function byName(works) {
  const results = await outcomes(Object.values(works), (error) => `${error.code} | ${error.message}`);
  return Object.fromEntries(Object.keys(works).map((name, index) => [name, results[index]]));
}

export default {
  denied: () =>
    byName({
      read: () => fs.readFileSync("target"),
      list: () => fs.promises.readdir("."),
      stream: () => once(fs.createReadStream("target"), "open"),
      watch: () => fs.watch("target"),
      write: () => fs.writeFileSync("target", "overwritten"),
      open: () => fs.openSync("target", "w"),
      mkdir: () => fs.mkdirSync("new/folder", { recursive: true }),
      remove: () => fs.rmSync("target", { force: true }),
      execFileSync: () => execFileSync("cat", ["target"]),
      spawn: () => once(spawn("cat", ["target"]), "spawn"),
      plainCommand: () => execSync("cat target"),
      shellCommand: () => promisify(exec)("cat target | wc"),
      hostname: () => os.hostname(),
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
      Script: () => new Script("1"),
      createSign: () => createSign("sha256"),
      "Atomics.wait": () => Atomics.wait(new Int32Array(1), 0, 0, 1),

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
  exit: () => process.exit(3),
};
