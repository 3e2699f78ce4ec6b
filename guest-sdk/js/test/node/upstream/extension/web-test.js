// Runs a file of the web platform's tests, under that project's own harness.

import fs from "node:fs";
import path from "node:path";
import { runInThisContext } from "node:vm";

const PATIENCE_MS = 10_000;
const PASS = 0;

export function runWebTest({ file, root }) {
  const locate = (name) =>
    name.startsWith("/") ? path.join(root, name) : path.resolve(path.dirname(file), name);
  const code = fs.readFileSync(file, "utf8");
  const scripts = Array.from(code.matchAll(/^\/\/ META: script=(.*)/gm), ([, name]) => locate(name));
  Object.assign(globalThis, {
    self: globalThis,
    location: { search: "", href: "http://localhost/", pathname: "/" },
    GLOBAL: { isWindow: () => false, isWorker: () => false, isShadowRealm: () => false },
    fetch: async (name) => new Response(fs.readFileSync(locate(name))),
  });
  // Some tests leave an error uncaught on purpose, and the harness judges them.
  process.on("uncaughtException", () => {});
  runInThisContext(fs.readFileSync(locate("/resources/testharness.js"), "utf8"));
  return new Promise((resolve) => {
    const failures = [];
    add_completion_callback((tests) => {
      const failed = tests.filter(({ status }) => status !== PASS);
      failures.push(...failed.map(({ name, message }) => `${name}: ${message}`.slice(0, 300).toWellFormed()));
      resolve({ passed: tests.length - failed.length, failures });
    });
    setup({ explicit_timeout: true });
    setTimeout(timeout, PATIENCE_MS);
    try {
      runInThisContext([...scripts.map((script) => fs.readFileSync(script, "utf8")), code].join("\n;"));
    } catch (error) {
      failures.push(String(error));
    }
    done();
  });
}
