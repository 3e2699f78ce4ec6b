// Pi's own command, with the bridge and the scripted model.

import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { start } from "./lines.ts";
import { folder, PACKAGE, processes, until } from "./setup.ts";

export const PI = join(PACKAGE, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");
const MODEL = ["-e", join(PACKAGE, "test/fixtures/model.ts"), "--model", "model"];

export function pi(
  t,
  config,
  args,
  { bridge = ["--no-extensions", "-e", PACKAGE], env = {}, cwd = folder(), provider = "scripted" } = {},
) {
  const running = start(t, process.execPath, [PI, ...bridge, ...MODEL, "--provider", provider, ...args], {
    cwd,
    env: { CARREL_CONFIG: config, ...env },
  });
  const servers = () =>
    processes().filter(({ parent, command }) => parent === running.child.pid && command.includes("serve"));
  return { ...running, servers };
}

/** Runs the prompts in print mode, and gives what it printed. */
export async function printed(t, config, args, options) {
  const { child, status, printed } = pi(t, config, ["--no-session", "-p", ...args], options);
  child.stdin.end();
  return { status: await status, ...printed };
}

/** Runs Pi on a terminal of its own, which `script` provides. */
export function terminal(t, config, { provider, env }) {
  const words = [
    process.execPath,
    PI,
    "--no-extensions",
    "-e",
    PACKAGE,
    ...MODEL,
    "--provider",
    provider,
    "--no-session",
  ];
  const line = `stty cols 200 rows 50; exec ${words.map((word) => `'${word}'`).join(" ")}`;
  const { child, printed } = start(t, "script", ["-qfec", line, "/dev/null"], {
    cwd: folder(),
    env: { CARREL_CONFIG: config, TERM: "xterm-256color", ...env },
  });
  let seen = 0;
  return {
    type: (keys) => child.stdin.write(keys),
    /** Waits until it has drawn this, after what was last waited for. */
    async shows(pattern) {
      await until(() => pattern.test(stripVTControlCharacters(printed.out.slice(seen))));
      seen = printed.out.length;
    },
  };
}

export function rpc(t, config, args = ["--no-session"], options = {}) {
  const running = pi(t, config, ["--mode", "rpc", ...args], options);
  let lastId = 0;
  const request = async (type, fields = {}) => {
    const id = String(++lastId);
    running.send({ id, type, ...fields });
    const response = await running.next((line) => line.type === "response" && line.id === id);
    if (!response.success) throw new Error(response.error);
    return response.data;
  };
  return {
    ...running,
    request,
    command: (message) => request("prompt", { message }),
    ui: (method, pattern = /./) =>
      running.next((line) => line.method === method && pattern.test(JSON.stringify(line))),
    answer: ({ id }, answer) => running.send({ type: "extension_ui_response", id, ...answer }),
    /** Takes Carrel's next question, and gives the first choice that matches, or dismisses it. */
    async choose(pattern) {
      const question = await running.next(
        ({ method, title }) => method === "select" && title.startsWith("[carrel] "),
      );
      const value = pattern && question.options.find((option) => pattern.test(option));
      running.send({
        type: "extension_ui_response",
        id: question.id,
        ...(pattern ? { value } : { cancelled: true }),
      });
      return question.title;
    },
    questions: () => running.lines().filter(({ method }) => method === "select").length,
    /** Runs one turn, and gives the model's last words. */
    async prompt(message) {
      await request("prompt", { message });
      await running.next(({ type }) => type === "agent_settled");
      return (await request("get_last_assistant_text")).text;
    },
  };
}
