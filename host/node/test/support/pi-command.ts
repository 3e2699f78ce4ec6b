// Pi's own command, with the bridge and the scripted model.

import { join } from "node:path";
import { start } from "./lines.ts";
import { folder, PACKAGE, processes } from "./setup.ts";

export const PI = join(PACKAGE, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");
const MODEL = ["-e", join(PACKAGE, "test/fixtures/model.ts"), "--provider", "scripted", "--model", "model"];

export function pi(
  t,
  config,
  args,
  { bridge = ["--no-extensions", "-e", PACKAGE], env = {}, cwd = folder() } = {},
) {
  const running = start(t, process.execPath, [PI, ...bridge, ...MODEL, ...args], {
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
    /** Runs one turn, and gives the model's last words. */
    async prompt(message) {
      await request("prompt", { message });
      await running.next(({ type }) => type === "agent_settled");
      return (await request("get_last_assistant_text")).text;
    },
  };
}
