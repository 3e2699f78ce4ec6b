// A running child, with its input and output as streams.

import type { Readable, Writable } from "node:stream";
import { call, callOn, context, HostError, isRefusal, reportIgnored, wait } from "../../runtime/index.ts";
import * as programs from "../../runtime/programs.ts";
import { close, duplicate, readBytes, write } from "../fs/descriptors.ts";
import { PIECE_BYTES } from "../fs/open-file.ts";
import EventEmitter from "../modules/events.ts";
import stream from "../modules/stream.ts";
import { adopt, toBytes } from "../support/buffer.ts";
import { abortError, errnoOf } from "../support/errors.ts";
import { livingChildren, newChildPid, signalName } from "../support/pids.ts";
import { nextTick, runTask } from "../support/ticks.ts";
import { setTimeout } from "../support/timers.ts";
import { type Launch, launchError, launchOf, type Options, start, type Wiring, wiringOf } from "./launch.ts";

/** About what a pipe and Node's own buffer hold. A child that writes more waits for its reader. */
const UNREAD_BYTES = 128 * 1024;

export class ChildProcess extends EventEmitter {
  readonly stdin: Writable | null;
  readonly stdout: Readable | null;
  readonly stderr: Readable | null;
  readonly stdio: [Writable | null, Readable | null, Readable | null];
  readonly spawnfile: string;
  readonly spawnargs: string[];
  readonly connected = false;
  pid: number | undefined;
  exitCode: number | null = null;
  signalCode: string | null = null;
  killed = false;
  /** A child's id means something only in the context that started it. */
  readonly #context = context();
  /** The host's id, for as long as the child runs. */
  #id: number | undefined;
  readonly #isDetached: boolean;
  #wakeReader: (() => void) | undefined;

  constructor(launch: Launch) {
    super();
    const [toInput, toOut, toErr] = wiringOf(launch.options);
    const killSignal = signalName(launch.options.killSignal ?? undefined);
    const fixedInput = typeof toInput === "number" ? readBytes(toInput, null, null) : undefined;
    const input = this.#input();
    this.#isDetached = !!launch.options.detached;
    this.spawnfile = launch.file;
    this.spawnargs = [launch.file, ...launch.args];
    this.stdin = toInput === "pipe" ? input : null;
    this.stdout = this.#output(toOut);
    this.stderr = this.#output(toErr);
    this.stdio = [this.stdin, this.stdout, this.stderr];
    // In Node they are sockets.
    for (const pipe of this.stdio) if (pipe) Object.assign(pipe, { ref: () => pipe, unref: () => pipe });
    try {
      this.#id = start(launch, (invocation) => call(programs.spawn, invocation));
    } catch (cause) {
      if (!(cause instanceof HostError)) throw cause;
      nextTick(() => this.#fail(launchError(cause, "spawn", launch)));
      return;
    }
    this.pid = newChildPid();
    livingChildren.set(this.pid, (signal) => this.#signal(signal));
    if (!this.stdin) input.on("error", () => {}).end(fixedInput);
    this.#limit(launch.options, killSignal);
    nextTick(() => this.emit("spawn"));
    this.#pump(this.#id, toOut, toErr).catch((error) => {
      this.#signal("SIGKILL");
      this.#fail(error);
    });
  }

  kill(signal?: string | number): boolean {
    const sent = this.#signal(signalName(signal));
    this.killed ||= sent;
    return sent;
  }

  // No child keeps a session open, and none outlives it.
  ref(): void {}

  unref(): void {
    if (this.#isDetached) reportIgnored(`${this.spawnfile} ends with the session, although it is detached`);
  }

  [Symbol.dispose](): void {
    this.kill();
  }

  /** Calls the host about this child, and says whether it was still there. */
  #tell(work: (id: number) => void): boolean {
    try {
      if (this.#id !== undefined) work(this.#id);
      return this.#id !== undefined;
    } catch (error) {
      if (isRefusal(error, "invalid", "failed", "stale")) return false;
      throw error;
    }
  }

  #signal(name: string | undefined): boolean {
    return this.#tell((id) => name && callOn(this.#context, programs.kill, id, name));
  }

  #input(): Writable {
    const send = async (bytes: Uint8Array): Promise<void> => {
      for (let done = 0; done < bytes.length && this.#id !== undefined; done += PIECE_BYTES) {
        await wait(
          programs.writeInput,
          { context: this.#context },
          this.#id,
          bytes.subarray(done, done + PIECE_BYTES),
        );
      }
    };
    const failure = (cause: unknown): Error | null =>
      isRefusal(cause, "failed", "limit")
        ? Object.assign(new Error(`write ${cause.code}`), {
            errno: errnoOf(cause.code),
            code: cause.code,
            syscall: "write",
          })
        : null;
    return new stream.Writable({
      // Any other refusal means that the child or its session has ended, which `#pump` reports.
      write: (chunk, _encoding, done) =>
        void send(toBytes(chunk)).then(
          () => done(),
          (cause) => done(failure(cause)),
        ),
      destroy: (error, done) => {
        this.#tell((id) => callOn(this.#context, programs.closeInput, id));
        done(error);
      },
    });
  }

  #output(wiring: Wiring): Readable | null {
    if (wiring !== "pipe") return null;
    const wake = (): void => this.#wakeReader?.();
    return new stream.Readable({ highWaterMark: UNREAD_BYTES, read: wake }).on("close", wake);
  }

  #limit({ timeout, signal }: Options, killSignal: string | undefined): void {
    const timer = timeout ? setTimeout(() => this.kill(killSignal), timeout) : undefined;
    const abort = (): void => {
      if (this.kill(killSignal)) this.emit("error", abortError(signal));
    };
    if (signal?.aborted) nextTick(abort);
    signal?.addEventListener("abort", abort);
    this.once("exit", () => {
      timer?.close();
      signal?.removeEventListener("abort", abort);
    });
  }

  /** As in Node, the caller may close a descriptor as soon as the child has it. */
  async #pump(id: number, toOut: Wiring, toErr: Wiring): Promise<void> {
    const own: Wiring[] = [];
    try {
      for (const wiring of [toOut, toErr]) own.push(typeof wiring === "number" ? duplicate(wiring) : wiring);
      await this.#carry(id, own[0], own[1]);
    } finally {
      for (const wiring of own) if (typeof wiring === "number" && wiring > 2) close(wiring);
    }
  }

  async #carry(id: number, toOut: Wiring, toErr: Wiring): Promise<void> {
    for (;;) {
      const event = await wait(programs.nextEvent, { context: this.#context }, id);
      if (event.tag === "exited")
        return this.#end(event.val.code, event.val.signal, "exit", event.val.code, event.val.signal);
      const [reader, wiring] = event.tag === "out" ? [this.stdout, toOut] : [this.stderr, toErr];
      if (typeof wiring === "number") write(wiring, event.val);
      if (!reader || reader.destroyed) continue;
      runTask(() => reader.push(adopt(event.val)));
      if (reader.readableLength < UNREAD_BYTES || reader.destroyed) continue;
      await new Promise<void>((resolve) => {
        this.#wakeReader = resolve;
      });
    }
  }

  #fail(error: Error & { errno?: number }): void {
    // The host has ended the child with its session, and nothing is left to tell.
    if (isRefusal(error, "stale")) this.#end(null, "SIGKILL", "exit", null, "SIGKILL");
    else this.#end(error.errno ?? null, null, "error", error);
  }

  /** Emits `event`, and then `close` once both outputs have been read. */
  #end(code: number | null, signal: string | null, event: string, ...args: unknown[]): void {
    this.#id = undefined;
    livingChildren.delete(this.pid ?? 0);
    this.exitCode = code;
    this.signalCode = signal;
    this.stdin?.destroy();
    const open = [this.stdout, this.stderr].filter(
      (reader): reader is Readable => reader !== null && !reader.closed,
    );
    const closed = open.map((reader) => new Promise((resolve) => reader.once("close", resolve)));
    for (const reader of open) runTask(() => reader.push(null));
    runTask(() => this.emit(event, ...args));
    for (const reader of open) if (reader.readableFlowing === null) reader.resume();
    void Promise.all(closed).then(() => runTask(() => this.emit("close", code, signal)));
  }
}

export function spawn(file: string, args?: unknown, options?: Options): ChildProcess {
  return new ChildProcess(launchOf(file, args, options));
}
