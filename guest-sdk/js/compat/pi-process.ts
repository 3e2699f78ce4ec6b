// Pi's own command, driven through its RPC mode.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { setTimeout } from "node:timers/promises";
import type { Step } from "./scenario.ts";
import { PI_CLI, type Workspace } from "./workspace.ts";

export type Line = { type: string } & Record<string, unknown>;

const DIALOGS = ["select", "confirm", "input", "editor"];
const POLL_MS = 20;

export class PiProcess {
  readonly lines: Line[] = [];
  readonly answers: NonNullable<Step["answers"]> = [];
  stderr = "";
  exited = false;
  readonly #child: ChildProcessWithoutNullStreams;
  #requests = 0;

  constructor(workspace: Workspace, args: string[]) {
    const options = { cwd: workspace.cwd, env: workspace.variables };
    this.#child = spawn(process.execPath, [PI_CLI, "--mode", "rpc", "--no-extensions", ...args], options);
    let unfinished = "";
    this.#child.stdout.setEncoding("utf8").on("data", (text: string) => {
      const lines = (unfinished + text).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines) this.#receive(JSON.parse(line));
    });
    this.#child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderr += text;
    });
    // An extension may quit Pi, which the trace records.
    this.#child.stdin.on("error", () => {});
    this.#child.on("close", () => {
      this.exited = true;
    });
  }

  #write(line: object): void {
    this.#child.stdin.write(`${JSON.stringify(line)}\n`);
  }

  #receive(line: Line): void {
    this.lines.push(line);
    if (line.type !== "extension_ui_request" || !DIALOGS.includes(line.method as string)) return;
    const answer = this.answers.shift();
    if (answer === null) return;
    const reply =
      answer === undefined
        ? { cancelled: true }
        : typeof answer === "boolean"
          ? { confirmed: answer }
          : { value: answer };
    this.#write({ type: "extension_ui_response", id: line.id, ...reply });
  }

  /** Waits until `condition` holds or Pi has quit. False if the time ran out. */
  async waitFor(condition: () => boolean | Promise<boolean>, patienceMs: number): Promise<boolean> {
    const deadline = Date.now() + patienceMs;
    while (!this.exited && !(await condition())) {
      if (Date.now() > deadline) return false;
      await setTimeout(POLL_MS);
    }
    return true;
  }

  async request(command: object, patienceMs: number): Promise<Line | undefined> {
    const id = `request-${++this.#requests}`;
    this.#write({ ...command, id });
    const response = (): Line | undefined =>
      this.lines.findLast((line) => line.id === id && line.type === "response");
    await this.waitFor(() => response() !== undefined, patienceMs);
    return response();
  }

  /** Closing its input makes Pi shut the session down and quit. */
  async quit(patienceMs: number): Promise<void> {
    this.#child.stdin.end();
    if (!(await this.waitFor(() => false, patienceMs))) this.#child.kill("SIGKILL");
  }
}
