// Runs a file of Node's `test/parallel`, and decides when it has ended.

import fs from "node:fs";
import path from "node:path";
import timers from "node:timers";
import { pathToFileURL } from "node:url";
import { runInThisContext } from "node:vm";
import { callCount, common, Skipped, unmetCalls } from "./common.js";
import { MODULES } from "./modules.js";
import { failures, nodeTest, unfinishedTests } from "./suites.js";

/** A file that still waits for something after this long has failed. */
const PATIENCE_MS = 3000;
/** Node ends when nothing is pending. Here a file has ended when nothing happened for this many rounds. */
const QUIET_ROUNDS = 12;

const { setTimeout: realTimeout } = globalThis;
const loaded = new Map();
const pendingTimers = new Set();

function watchTimers() {
  const watched = Object.assign((work, ...rest) => {
    if (typeof work !== "function") return realTimeout(work, ...rest);
    const timer = realTimeout(
      function (...args) {
        pendingTimers.delete(timer);
        work.apply(this, args);
      },
      ...rest,
    );
    const { close } = timer;
    timer.close = () => {
      pendingTimers.delete(timer);
      return close.call(timer);
    };
    pendingTimers.add(timer);
    return timer;
  }, realTimeout);
  globalThis.setTimeout = timers.setTimeout = watched;
}

function temporaryFolder() {
  const folder = path.resolve("tmp");
  return {
    path: folder,
    refresh() {
      fs.rmSync(folder, { recursive: true, force: true });
      fs.mkdirSync(folder);
    },
    resolve: (...parts) => path.resolve(folder, ...parts),
    fileURL: (...parts) => pathToFileURL(path.resolve(`${folder}/`, ...parts)),
  };
}

function load(file, code = fs.readFileSync(file, "utf8")) {
  if (file.endsWith(".json")) return JSON.parse(code);
  const module = { exports: {} };
  const folder = path.dirname(file);
  function require(specifier) {
    const name = specifier.replace(/^node:/, "");
    if (name === "test") return nodeTest;
    if (Object.hasOwn(MODULES, name)) return MODULES[name]();
    const whole = path.resolve(folder, specifier).replace(/(\/index)?\.m?js$/, "");
    if (whole.endsWith("/test/common")) return common;
    if (whole.endsWith("/test/common/tmpdir")) return temporaryFolder();
    const found = [`${whole}.js`, `${whole}.json`, whole].find((each) => fs.existsSync(each));
    if (!found) throw new Error(`Cannot find module '${specifier}'`);
    if (!loaded.has(found)) loaded.set(found, load(found));
    return loaded.get(found);
  }
  // On one line, so that a trace has the file's own numbers.
  const wrapper = runInThisContext(
    `(function (exports, require, module, __filename, __dirname) {${code}\n})`,
  );
  wrapper.call(module.exports, module.exports, require, module, file, folder);
  return module.exports;
}

async function untilQuiet() {
  const deadline = Date.now() + PATIENCE_MS;
  for (
    let quiet = 0, calls = 0;
    quiet < QUIET_ROUNDS && failures.length === 0 && Date.now() < deadline;
    quiet++
  ) {
    await new Promise((resolve) => realTimeout(resolve, 2));
    const waits = [...pendingTimers].some((timer) => timer.hasRef()) || unfinishedTests() > 0;
    if (waits || unmetCalls().length > 0 || calls !== callCount()) quiet = 0;
    calls = callCount();
  }
}

function fail(error) {
  failures.push(`${error}\n${error?.stack}`);
}

/** `compiled` names the file as CommonJS, if it is an ES module. */
export async function runNodeTest({ file, compiled }) {
  watchTimers();
  // The usual traces leave out evaluated code, which is where a test fails.
  Error.prepareStackTrace = undefined;
  // A test's own listener takes the place of this one.
  process.on("uncaughtException", (error) => process.listenerCount("uncaughtException") === 1 && fail(error));
  try {
    const exported = load(file, fs.readFileSync(compiled ?? file, "utf8"));
    if (compiled) nodeTest(() => exported);
    await untilQuiet();
    if (failures.length === 0) process.emit("exit", 0);
  } catch (error) {
    if (error instanceof Skipped) return { skipped: error.message };
    fail(error);
  }
  process.removeAllListeners("exit");
  const [failure] = [...failures, ...unmetCalls(), ...(unfinishedTests() > 0 ? ["a test never ended"] : [])];
  return failure ? { passed: 0, failures: [failure] } : { passed: 1, failures: [] };
}
