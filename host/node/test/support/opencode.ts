// Calls a plugin's hooks in the order, and with the shapes, that OpenCode 1.19 does.

import { server } from "../../src/opencode/plugin.ts";
import { folder, until } from "./setup.ts";

export const SYSTEM = "You are an agent. <env>Working directory</env>";

let lastId = 0;
const newId = (prefix) => `${prefix}_${String(++lastId).padStart(8, "0")}`;

export async function startOpenCode(t, options, start = server) {
  const records = new Map();
  const histories = new Map();
  /** Each line of the log, each toast, and each session that was aborted. */
  const heard = { log: [], toasts: [], aborts: [] };
  const keeping = (list, pick) => async (request) => ({ data: list.push(pick(request)) });
  const client = {
    session: {
      get: async ({ path }) =>
        records.has(path.id) ? { data: records.get(path.id) } : { error: "not found" },
      messages: async ({ path }) => ({ data: histories.get(path.id) }),
      abort: keeping(heard.aborts, ({ path }) => path.id),
    },
    tui: { showToast: keeping(heard.toasts, ({ body }) => `${body.title}: ${body.message}`) },
    app: { log: keeping(heard.log, ({ body }) => body.message) },
  };
  const hooks = await start({ client, directory: folder() }, options);
  t.after(() => hooks.dispose?.());

  function session(parentID = undefined, created = Date.now()) {
    const id = newId("ses");
    records.set(id, { id, parentID, title: "New session", time: { created } });
    histories.set(id, []);
    return new OpenCodeSession(hooks, id, histories.get(id));
  }
  /** What the extension `witness` has logged. */
  const witnessed = () => heard.log.flatMap((line) => line.match(/^\[extension witness\] (.*)/)?.[1] ?? []);
  const sees = (line) => until(() => witnessed().includes(line));
  return { hooks, ...heard, session, witnessed, sees };
}

class OpenCodeSession {
  #hooks;
  id;
  history;

  constructor(hooks, id, history) {
    this.#hooks = hooks;
    this.id = id;
    this.history = history;
  }

  /** Gives the parts as they are stored. */
  async prompt(text, more = []) {
    const message = this.#message("user");
    const parts = [{ type: "text", text }, ...more].map((part) => this.#part(message, part));
    await this.#hooks["chat.message"]({ sessionID: this.id }, { message, parts });
    this.#store(message, parts);
    return parts;
  }

  /** Gives what the model would be sent. */
  async request({ system = [SYSTEM], agent = "build" } = {}) {
    const messages = structuredClone(this.history);
    const sessionID = this.id;
    if (agent !== "title") await this.#hooks["experimental.chat.messages.transform"]({}, { messages });
    await this.#hooks["experimental.chat.system.transform"]({ sessionID }, { system });
    const message = messages.findLast(({ info }) => info.role === "user").info;
    await this.#hooks["chat.params"]({ sessionID, agent, message });
    return { system, parts: messages.flatMap(({ parts }) => parts) };
  }

  /** Gives the state in which the call is stored. `run` stands for the tool, unless the plugin has it. */
  async call(tool, args, { run = echo, ask = async () => {}, abort = new AbortController().signal } = {}) {
    const use = { tool, sessionID: this.id, callID: newId("call") };
    const input = structuredClone(args);
    let state: object;
    try {
      await this.#hooks["tool.execute.before"](use, { args });
      const own = this.#hooks.tool[tool];
      const output = await (own ? own.execute(args, { ...use, messageID: "msg_0", ask, abort }) : run(args));
      await this.#hooks["tool.execute.after"]({ ...use, args }, output);
      state = { status: "completed", input, ...output };
    } catch (error) {
      state = { status: "error", input, error: error.message };
    }
    this.storeCall(state, use);
    return state;
  }

  /** Gives the text that is stored for a shell command. */
  async bash(command) {
    const { output, error } = await this.call("bash", { command });
    return output ?? `error: ${error}`;
  }

  storeCall(state, { tool = "bash", callID = newId("call") } = {}) {
    const message = this.#message("assistant");
    this.#store(message, [this.#part(message, { type: "tool", tool, callID, state })]);
  }

  idle() {
    this.#publish("session.idle", { sessionID: this.id });
  }

  delete() {
    this.#publish("session.deleted", { info: { id: this.id } });
  }

  #message(role) {
    return { id: newId("msg"), sessionID: this.id, role, agent: "build", time: { created: Date.now() } };
  }

  #part(message, fields) {
    return { id: newId("prt"), sessionID: this.id, messageID: message.id, ...fields };
  }

  #store(info, parts) {
    this.history.push({ info, parts });
    this.#publish("message.updated", { info });
    for (const part of parts) this.#publish("message.part.updated", { part });
  }

  #publish(type, properties) {
    this.#hooks.event?.({ event: { type, properties } });
  }
}

function echo({ command = "" }) {
  const output = command.replace(/^echo /, "");
  return { title: "", output, metadata: { output, exit: 0 } };
}
