// A `carrel serve` process, as a stream of lines.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { fileURLToPath } from "node:url";
import { CarrelError } from "./error.ts";

export interface ChildOptions {
  /** By default `$CARREL_BIN`, and else `carrel` on the `PATH`. */
  binary?: string | undefined;
  /** By default `$CARREL_CONFIG`, and else the user's. False reads none. */
  config?: string | false | undefined;
  /**
   * The folder of the Pi package that extensions are linked with. By default `$CARREL_PI`, then the one that
   * this program has installed, then the `pi` on the `PATH`.
   */
  pi?: string | undefined;
  /** Takes the server's own diagnostics, such as a builder's warnings. By default they go to standard error. */
  onDiagnostic?: ((text: string) => void) | undefined;
}

/** Enough of standard error to hold a panic's message. */
const KEPT_DIAGNOSTICS = 2000;
/** The server's time for shutdown handlers and last messages, with room to spare. */
const EXIT_MS = 10_000;

export class Child {
  readonly exited: Promise<CarrelError>;
  readonly #process: ChildProcessWithoutNullStreams;
  /** What waits for room in the pipe. The stream would join all that it has into one buffer. */
  readonly #unsent: string[] = [];
  #diagnostics = "";
  #isHeld = true;

  /** `onRead` hears that it has taken something that had to wait. */
  constructor(options: ChildOptions, onLine: (line: string) => void, onRead: () => void) {
    const binary = options.binary ?? (process.env.CARREL_BIN || "carrel");
    const config = options.config ? ["--config", options.config] : [];
    const env = { ...process.env, CARREL_PI: options.pi ?? (process.env.CARREL_PI || installedPi()) };
    const args = ["serve", ...(options.config === false ? ["--no-config"] : config)];
    this.#process = spawn(binary, args, { env });
    const { stdin, stdout, stderr } = this.#process;
    this.exited = new Promise((resolve) => {
      this.#process.on("error", (error) => resolve(notStarted(binary, error)));
      // A turn of the loop later, when what it printed last has been read.
      this.#process.on("exit", (code, signal) => setImmediate(() => resolve(this.#ended(code, signal))));
    });
    // A write fails only when the process has gone, which is reported above.
    stdin.on("error", () => {});
    stdin.on("drain", () => {
      onRead();
      while (this.#unsent.length > 0 && !stdin.writableNeedDrain) stdin.write(this.#unsent.shift());
    });
    stdout.setEncoding("utf8").on("data", splitLines(onLine));
    stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#diagnostics = (this.#diagnostics + text).slice(-KEPT_DIAGNOSTICS);
      if (options.onDiagnostic) options.onDiagnostic(text);
      else process.stderr.write(text);
    });
    // In Bun, which runs OpenCode's plugins, not every pipe has these methods.
    (stdin as Partial<Socket>).unref?.();
    (stderr as Partial<Socket>).unref?.();
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  write(line: string): void {
    const { stdin } = this.#process;
    if (stdin.writableNeedDrain) this.#unsent.push(line);
    else stdin.write(line);
  }

  /** Whether it keeps Node running. When Node ends, its input closes, and it ends too. */
  hold(isHeld: boolean): void {
    if (isHeld === this.#isHeld) return;
    this.#isHeld = isHeld;
    const method = isHeld ? "ref" : "unref";
    this.#process[method]();
    (this.#process.stdout as Partial<Socket>)[method]?.();
  }

  kill(): void {
    this.#process.kill("SIGKILL");
  }

  async close(): Promise<void> {
    for (const line of this.#unsent.splice(0)) this.#process.stdin.write(line);
    this.#process.stdin.end();
    const overdue = setTimeout(() => this.kill(), EXIT_MS);
    await this.exited;
    clearTimeout(overdue);
  }

  #ended(code: number | null, signal: string | null): CarrelError {
    const how = signal ? `was killed by ${signal}` : `exited with status ${code}`;
    const said = signal === "SIGKILL" || code === 0 ? "" : this.#diagnostics.trim();
    return new CarrelError("exited", `\`carrel serve\` ${how}${said && `: ${said}`}`);
  }
}

function installedPi(): string | undefined {
  try {
    return fileURLToPath(new URL("..", import.meta.resolve("@earendil-works/pi-coding-agent")));
  } catch {
    return undefined;
  }
}

function notStarted(binary: string, error: NodeJS.ErrnoException): CarrelError {
  const cause = error.code === "ENOENT" ? "there is no such program" : error.message;
  const remedy = "put `carrel` on the PATH, or set CARREL_BIN to its file";
  return new CarrelError("exited", `cannot run \`${binary}\`: ${cause}; ${remedy}`);
}

function splitLines(onLine: (line: string) => void): (chunk: string) => void {
  let unfinished = "";
  return (chunk) => {
    let start = 0;
    for (let end = chunk.indexOf("\n"); end >= 0; end = chunk.indexOf("\n", start)) {
      const line = unfinished + chunk.slice(start, end);
      unfinished = "";
      start = end + 1;
      onLine(line);
    }
    unfinished += chunk.slice(start);
  };
}
