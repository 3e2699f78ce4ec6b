// Someone who uses one package in Pi's terminal, with a scripted model.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { type Model, startModel } from "../model.ts";
import type { Reply } from "../scenario.ts";
import { PiTerminal } from "../tmux.ts";
import { Workspace } from "../workspace.ts";
import { startServices } from "./services.ts";

/** A package's main job. It is played natively and through the bridge, and must succeed in both. */
export interface Job {
  /** By their paths from the working folder, or from `~`. `SERVICES` is the mocks' host and port. */
  files?: Record<string, string>;
  /** A script that prepares the working folder. */
  setup?: string;
  /** More arguments for Pi. */
  args?: string[];
  /** It throws if the job was not done. */
  play(user: User): Promise<void>;
}

interface Request {
  model: string;
  messages: { role: string; content: unknown }[];
}

export class User {
  readonly terminal: PiTerminal;
  readonly workspace: Workspace;
  /** The host and port of the mock services. */
  readonly services: string;
  readonly #model: Model;
  #runs = 0;

  constructor(terminal: PiTerminal, workspace: Workspace, model: Model, services: string) {
    this.terminal = terminal;
    this.workspace = workspace;
    this.services = services;
    this.#model = model;
  }

  /** What the model has been sent. */
  get requests(): Request[] {
    return this.#model.requests as Request[];
  }

  /** Enters a prompt, which the model answers with `replies` and then a last word. Gives that word. */
  async begin(prompt: string, ...replies: Reply[]): Promise<string> {
    const last = `End of run ${++this.#runs}.`;
    this.#model.replies.push(...replies, last);
    await this.terminal.say(prompt);
    return last;
  }

  async prompt(prompt: string, ...replies: Reply[]): Promise<void> {
    await this.terminal.expect(await this.begin(prompt, ...replies));
    await this.terminal.settled();
  }

  /** Has the model call a tool, and gives the result that it is sent. `meanwhile` runs during the call. */
  async tool(tool: string, input: object, meanwhile?: () => Promise<void>): Promise<string> {
    const last = await this.begin(`Use ${tool}.`, { tool, input });
    await meanwhile?.();
    await this.terminal.expect(last);
    await this.terminal.settled();
    const asked = this.requests.findLast(({ messages }) => JSON.stringify(messages).includes(`Use ${tool}.`));
    const result = asked?.messages.findLast(({ role }) => role === "tool");
    assert.ok(result, `the model was sent no result of ${tool}`);
    return String(result.content);
  }

  /** Scripts the subagent that is given `task`. */
  expectSubagent(task: string, ...replies: Reply[]): void {
    this.#model.asides.set(task, replies);
  }

  read(path: string): string {
    return readFileSync(placeOf(this.workspace, path), "utf8");
  }
}

function placeOf({ home, cwd }: Workspace, path: string): string {
  return resolve(cwd, path.replace(/^~(?=\/)/, home));
}

export interface Side {
  /** Puts the package into Pi's settings. */
  install(workspace: Workspace): void;
  /** Is given the grants that Carrel asked for, all of which were allowed. */
  review?(workspace: Workspace, questions: string[]): void;
}

export async function playJob(job: Job, side: Side): Promise<void> {
  const model = await startModel();
  const services = await startServices();
  const workspace = new Workspace(model.url);
  let terminal: PiTerminal | undefined;
  try {
    for (const [path, content] of Object.entries(job.files ?? {})) {
      const file = placeOf(workspace, path);
      mkdirSync(dirname(file), { recursive: true });
      const mode = content.startsWith("#!") ? 0o755 : 0o644;
      writeFileSync(file, content.replaceAll("SERVICES", services.address), { mode });
    }
    workspace.prepare(job);
    side.install(workspace);
    const options = { discovers: true, grants: "Always allow" };
    terminal = await PiTerminal.start(workspace, ["--approve", ...(job.args ?? [])], options);
    await job.play(new User(terminal, workspace, model, services.address));
    side.review?.(workspace, terminal.questions);
  } catch (error) {
    const screen = (await terminal?.screen({ history: true }))?.replace(/\n\s*\n/g, "\n") ?? "";
    const asked = terminal?.questions.map((question) => `\nasked: ${question}`).join("") ?? "";
    throw new Error(
      `${(error as Error).message.replace(/(never showed .*):\n[\s\S]*/, "$1")}${asked}\n${screen}`.trim(),
    );
  } finally {
    await terminal?.quit();
    model.close();
    services.close();
    workspace.remove();
  }
}
