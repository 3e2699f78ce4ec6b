// Pi's own command in a terminal: a tmux server that nothing else uses, with the workspace's variables alone.

import { type ChildProcessWithoutNullStreams, execFile, spawn } from "node:child_process";
import { on } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { PI_CLI, type Workspace } from "./workspace.ts";

export interface TerminalOptions {
  columns?: number;
  rows?: number;
  /** More variables for Pi. */
  variables?: Record<string, string>;
  /** Whether Pi loads the extensions in its settings. */
  discovers?: boolean;
  /** The choice to make, whenever Carrel asks for a grant. */
  grants?: string;
}

type Text = string | RegExp;

/** A socket's path must be short, so it is given from the scratch home. */
const SERVER = ["-u", "-S", "./tmux-socket"];
const POLL_MS = 40;
/** For whatever must happen, however loaded the machine is. */
const PATIENCE_MS = 90_000;
/** The first start may have to build and compile the extensions. */
const START_MS = 600_000;
const STARTED = join(import.meta.dirname, "extensions/started.js");
/** Longer than Pi waits to tell Escape from the start of a sequence. */
const ESCAPE_MS = 100;
const QUESTION =
  /\[carrel\] `([^`]+)`[^\n]*?\s+needs\s+`([^`]+)`\.\s+Allow\s+this\?[\s\S]*?→ (Not now[\s\S]*)/;

/** What the pane says once Pi has quit, followed by its exit status. */
export const ENDED = "Pi ended with status";

function quoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

export function holds(screen: string, text: Text): boolean {
  return typeof text === "string" ? screen.includes(text) : text.test(screen);
}

export class PiTerminal {
  readonly #workspace: Workspace;
  readonly #output: string;
  /** The grants that Carrel has asked for, each as `EXTENSION GRANT`. */
  readonly questions: string[] = [];
  #grants: string | undefined;
  #control: ChildProcessWithoutNullStreams | undefined;

  private constructor(workspace: Workspace) {
    this.#workspace = workspace;
    this.#output = join(workspace.home, "terminal-output");
  }

  /** Starts `pi --no-extensions ...args`, and waits until its extensions have started. Call `quit` at the end. */
  static async start(
    workspace: Workspace,
    args: string[],
    options: TerminalOptions = {},
  ): Promise<PiTerminal> {
    const { columns = 120, rows = 40, variables } = options;
    const terminal = new PiTerminal(workspace);
    terminal.#grants = options.grants;
    const all = { TERM: "xterm-256color", LANG: "C.UTF-8", ...workspace.variables, ...variables };
    const assignments = Object.entries(all).map(([name, value]) => `${name}=${value}`);
    const pi = ["env", "-i", ...assignments, process.execPath, PI_CLI, ...args, "-e", STARTED];
    if (!options.discovers) pi.push("--no-extensions");
    rmSync(join(workspace.home, "started"), { force: true });
    const script = `${pi.map(quoted).join(" ")}; echo "${ENDED} $?"; read -r _`;
    await terminal.#tmux(
      ...["-f", "/dev/null", "start-server", ";", "set", "-g", "status", "off", ";"],
      ...["set", "-g", "extended-keys", "on", ";"],
      ...["new-session", "-d", "-x", `${columns}`, "-y", `${rows}`, "-c", workspace.cwd, "sh", "-c", script],
      ...[";", "pipe-pane", `cat > ${quoted(terminal.#output)}`],
    );
    try {
      await terminal.expect(() => existsSync(join(workspace.home, "started")), START_MS);
      await terminal.settled();
      return terminal;
    } catch (error) {
      await terminal.quit();
      throw error;
    }
  }

  /** Types text, with no Enter. */
  async type(text: string): Promise<void> {
    // As bytes, because tmux takes an argument that ends in a semicolon for the end of a command.
    const bytes = [...Buffer.from(text)].map((byte) => byte.toString(16));
    await this.#tmux("send-keys", "-H", ...bytes);
  }

  /** Presses keys, by tmux's names: `Enter`, `Escape`, `Down`, `Tab`, `C-c`, `M-x`. */
  async press(...keys: string[]): Promise<void> {
    for (const key of keys) {
      await this.#tmux("send-keys", key);
      if (key === "Escape") await setTimeout(ESCAPE_MS);
    }
  }

  /** Enters a prompt or a command. It is pasted, so that no list of completions takes the Enter. */
  async say(line: string): Promise<void> {
    await this.type(`\x1b[200~${line}\x1b[201~\r`);
  }

  async resize(columns: number, rows: number): Promise<void> {
    await this.#tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`);
  }

  /** What the terminal shows, after what has scrolled off it if `history`, and with SGR sequences if `colour`. */
  async screen({ colour = false, history = false } = {}): Promise<string> {
    if (this.#grants) await this.#answerQuestions(this.#grants);
    return this.#tmux("capture-pane", "-p", ...(colour ? ["-e"] : []), ...(history ? ["-S", "-"] : []));
  }

  /** All that Pi has written to the terminal. */
  output(): string {
    return existsSync(this.#output) ? readFileSync(this.#output, "utf8") : "";
  }

  /** Waits until the screen passes the test. False if the time ran out, or Pi quit first. */
  async waitFor(test: Text | ((screen: string) => boolean), patienceMs = PATIENCE_MS): Promise<boolean> {
    const deadline = Date.now() + patienceMs;
    for (;;) {
      const screen = await this.screen();
      if (typeof test === "function" ? test(screen) : holds(screen, test)) return true;
      if (Date.now() > deadline || screen.includes(ENDED)) return false;
      await setTimeout(POLL_MS);
    }
  }

  /** As `waitFor`, but throws an error that shows the screen. */
  async expect(test: Text | ((screen: string) => boolean), patienceMs = PATIENCE_MS): Promise<void> {
    if (await this.waitFor(test, patienceMs)) return;
    throw new Error(`the terminal never showed ${test}:\n${(await this.screen()).trimEnd()}`);
  }

  /** Gives the screen once it has not changed for `quietMs`, or after ten times that if it keeps changing. */
  async settled(quietMs = 300): Promise<string> {
    let last = await this.screen();
    for (let round = 0; round < 10; round++) {
      await setTimeout(quietMs);
      const now = await this.screen();
      if (now === last) break;
      last = now;
    }
    return last;
  }

  /** Presses a key, and gives the milliseconds until Pi has written the text to the terminal. */
  async timeKey(key: string, text: string): Promise<number> {
    const { home, variables } = this.#workspace;
    // A client that stays attached is told of output at once, and no process has to start for a key.
    this.#control ??= spawn("tmux", [...SERVER, "-C", "attach"], { cwd: home, env: variables });
    const { stdin, stdout } = this.#control;
    const chunks = on(stdout.setEncoding("utf8"), "data", { signal: AbortSignal.timeout(PATIENCE_MS) });
    const began = performance.now();
    stdin.write(`send-keys ${quoted(key)}\n`);
    let written = "";
    for await (const [chunk] of chunks) {
      written += chunk;
      if (written.replace(/\n%output %\d+ /g, "").includes(text)) break;
    }
    return performance.now() - began;
  }

  /** Hangs up on Pi, and ends the server. */
  async quit(): Promise<void> {
    await this.#tmux("kill-server");
    // It takes a moment to end, and would take the next server's first client with it.
    const isEnding = (error: Error): boolean => !error.message.includes("no server running");
    const deadline = Date.now() + PATIENCE_MS;
    while (Date.now() < deadline && (await this.#tmux("list-sessions").then(() => true, isEnding)))
      await setTimeout(POLL_MS);
  }

  async #answerQuestions(choice: string): Promise<void> {
    const asked = async (): Promise<RegExpExecArray | null> =>
      QUESTION.exec(await this.#tmux("capture-pane", "-p"));
    for (let question = await asked(); question; question = await asked()) {
      const [, extension, grant, choices] = question;
      const position = choices.split("\n").findIndex((line) => line.trim() === choice);
      if (position < 0) return;
      this.questions.push(`${extension} ${grant}`);
      await this.#tmux("send-keys", ...Array(position).fill("Down"), "Enter");
      const deadline = Date.now() + PATIENCE_MS;
      while ((await asked())?.[2] === grant && Date.now() < deadline) await setTimeout(POLL_MS);
    }
  }

  async #tmux(...args: string[]): Promise<string> {
    const { home, variables } = this.#workspace;
    const options = { cwd: home, env: { ...variables, SHELL: "/bin/sh" } };
    try {
      return (await promisify(execFile)("tmux", [...SERVER, ...args], options)).stdout;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
      throw new Error(
        "tmux is not on the PATH; install it, as with `apt-get install tmux` or `brew install tmux`",
      );
    }
  }
}
