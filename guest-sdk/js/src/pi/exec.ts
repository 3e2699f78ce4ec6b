// `pi.exec`: runs a program to its end. As in Pi, a program that fails, is killed or cannot be found
// gives a result. Only a refusal rejects.

import type { ExecOptions, ExecResult } from "@earendil-works/pi-coding-agent";
import { isRefusal } from "../runtime/errors.ts";
import { call, text, wait } from "../runtime/imports.ts";
import { refusePlaceholder } from "../runtime/keys.ts";
import * as programs from "../runtime/programs.ts";
import { programFolder } from "./folder.ts";
import { milliseconds } from "./json.ts";

/** How long a program has between SIGTERM and SIGKILL. */
const GRACE_MS = 5000;
/** The signals that have the same number on Linux and macOS. */
const SIGNALS: Record<string, number> = {
  SIGHUP: 1,
  SIGINT: 2,
  SIGQUIT: 3,
  SIGILL: 4,
  SIGTRAP: 5,
  SIGABRT: 6,
  SIGFPE: 8,
  SIGKILL: 9,
  SIGSEGV: 11,
  SIGPIPE: 13,
  SIGALRM: 14,
  SIGTERM: 15,
};

/** The signal only says whose wait this is. The program's end is awaited even after an abort. */
async function nextEvent(child: number, signal: AbortSignal | undefined): Promise<programs.ChildEvent> {
  try {
    return await wait(programs.nextEvent, { signal }, child);
  } catch (error) {
    if (!isRefusal(error, "cancelled")) throw error;
    return wait(programs.nextEvent, {}, child);
  }
}

async function collect(child: number, options: ExecOptions): Promise<ExecResult> {
  const result = { stdout: "", stderr: "", code: 0, killed: false, truncated: false };
  const decoders = { stdout: new TextDecoder(), stderr: new TextDecoder() };
  const timers: NodeJS.Timeout[] = [];
  const signal = (name: string): void => {
    try {
      call(programs.kill, child, name);
    } catch (error) {
      // It has just ended by itself.
      if (!isRefusal(error, "invalid", "failed", "stale")) throw error;
    }
  };
  const stop = (): void => {
    if (result.killed) return;
    result.killed = true;
    signal("SIGTERM");
    timers.push(setTimeout(signal, GRACE_MS, "SIGKILL"));
  };
  const timeout = milliseconds(options.timeout);
  if (timeout) timers.push(setTimeout(stop, timeout));
  if (options.signal?.aborted) stop();
  options.signal?.addEventListener("abort", stop);

  try {
    for (let room = options.maxBuffer ?? Number.POSITIVE_INFINITY; ; ) {
      const event = await nextEvent(child, options.signal);
      if (event.tag === "exited") {
        const code = event.val.code ?? 128 + (SIGNALS[event.val.signal ?? ""] ?? 0);
        result.code = result.truncated && code === 0 ? 1 : code;
        if (result.truncated) return result;
        return {
          ...result,
          stdout: result.stdout + decoders.stdout.decode(),
          stderr: result.stderr + decoders.stderr.decode(),
        };
      }
      const stream = event.tag === "out" ? "stdout" : "stderr";
      const kept = event.val.subarray(0, room);
      room -= kept.length;
      result[stream] += decoders[stream].decode(kept, { stream: true });
      if (kept.length < event.val.length) {
        result.truncated = true;
        stop();
      }
    }
  } finally {
    for (const timer of timers) clearTimeout(timer);
    options.signal?.removeEventListener("abort", stop);
  }
}

export async function exec(
  program: string,
  args: string[] = [],
  options: ExecOptions = {},
): Promise<ExecResult> {
  const words = Array.from(args, text);
  refusePlaceholder(words);
  let child: number;
  try {
    child = call(programs.spawn, {
      program: text(program),
      arguments: words,
      cwd: programFolder(options.cwd ? text(options.cwd) : undefined),
      variables: [],
      timeoutMs: null,
    });
  } catch (error) {
    if (!isRefusal(error, "failed")) throw error;
    return { stdout: "", stderr: `spawn ${program} ${error.code}`, code: 1, killed: false, truncated: false };
  }
  call(programs.closeInput, child);
  return collect(child, options);
}
