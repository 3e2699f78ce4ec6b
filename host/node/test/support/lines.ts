// A child process that speaks a JSON object a line.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { until } from "./setup.ts";

/** It is killed when the test ends, if it has not gone by then. */
export function start(t, program, args, options = {}) {
  const child = spawn(program, args, { ...options, env: { ...process.env, ...options.env } });
  t.after(() => child.kill("SIGKILL"));
  const printed = { out: "", err: "" };
  child.stdin.on("error", () => {});
  child.stdout.setEncoding("utf8").on("data", (text) => (printed.out += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (printed.err += text));
  const parsed = [];
  const taken = new Set();
  let position = 0;
  const lines = () => {
    const end = printed.out.lastIndexOf("\n") + 1;
    const fresh = printed.out.slice(position, end).split("\n").slice(0, -1);
    parsed.push(...fresh.map((line) => JSON.parse(line)));
    position = end;
    return parsed;
  };
  let isClosed = false;
  const status = once(child, "close").then(([code]) => {
    isClosed = true;
    return code;
  });
  return {
    child,
    printed,
    lines,
    status,
    send: (message) => child.stdin.write(`${JSON.stringify(message)}\n`),
    /** The first line that passes and has not been given before. */
    async next(test = () => true) {
      const find = () => lines().find((line) => !taken.has(line) && test(line));
      await until(() => find() || isClosed);
      const line = find();
      if (!line) throw new Error(`it ended before ${test}: ${printed.err}`);
      taken.add(line);
      return line;
    },
  };
}
