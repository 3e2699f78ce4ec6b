// An MCP client of the real `carrel mcp`, which can also play an agent's hooks.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { type Home, until } from "../home.ts";

export class Client {
  readonly child;
  /** What the server has sent unasked. */
  readonly heard = [];
  /** The user's answers to come. Without one, a question stays open. */
  readonly answers: string[] = [];
  readonly #waiting = new Map();
  readonly #home: Home;
  #last = 0;

  private constructor(home: Home, args: string[]) {
    this.#home = home;
    this.child = home.start(["mcp", ...args]);
    this.child.stderr.resume();
    createInterface(this.child.stdout).on("line", (line) => {
      const message = JSON.parse(line);
      if (!message.method) return this.#waiting.get(message.id)(message);
      this.heard.push(message);
      if (message.method === "elicitation/create" && this.answers.length > 0) {
        this.send({
          id: message.id,
          result: { action: "accept", content: { answer: this.answers.shift() } },
        });
      }
    });
  }

  static async start(home: Home, { agent = "", hasUser = false } = {}) {
    const client = new Client(home, agent ? ["--agent", agent] : []);
    await client.request("initialize", initialize(hasUser));
    client.send({ method: "notifications/initialized" });
    return client;
  }

  send(message: object) {
    this.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  get lastId() {
    return this.#last;
  }

  request(method: string, params = {}) {
    const id = ++this.#last;
    this.send({ id, method, params });
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  async tools() {
    return (await this.request("tools/list")).result.tools.map(({ name }) => name);
  }

  /** The result's text. */
  async call(name: string, input = {}, _meta = {}) {
    const { result, error } = await this.request("tools/call", { name, arguments: input, _meta });
    return error ? `error: ${error.message}` : `${result.isError ? "failed: " : ""}${result.content[0].text}`;
  }

  /** The hook's answer, or null if it prints nothing. */
  async hook(hook_event_name: string, fields = {}, session = "one") {
    // Every test's servers have this process for their agent, so their ids must differ.
    const session_id = `${this.#home.path} ${session}`;
    const text = await this.call("carrel_hook", { hook_event_name, session_id, ...fields });
    assert.doesNotMatch(text, /^(error|failed): /);
    return text === "" ? null : JSON.parse(text);
  }

  of(method: string) {
    return this.heard.filter((message) => message.method === method).map(({ params }) => params);
  }

  /** Waits for a line of the log, and gives the subject's lines so far. */
  async logged(line: string | RegExp) {
    const lines = () => this.of("notifications/message");
    await until(() => lines().some(({ data }) => data.match(line)));
    return lines().flatMap(({ logger, data }) => (logger === "subject" ? [data] : []));
  }

  async kill() {
    this.child.kill("SIGKILL");
    await once(this.child, "exit");
  }
}

export function initialize(hasUser = false) {
  const capabilities = hasUser ? { elicitation: { form: {} } } : {};
  return { protocolVersion: "2025-11-25", capabilities, clientInfo: { name: "test", version: "1" } };
}
