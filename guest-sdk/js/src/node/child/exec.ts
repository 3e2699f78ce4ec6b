// `exec` and `execFile`: a child whose output is collected for a callback.

import type { Readable } from "node:stream";
import { Buffer, present, toBytes } from "../support/buffer.ts";
import { concatenate } from "../support/bytes.ts";
import { PROMISIFIED } from "../support/defer.ts";
import { coded, requireString } from "../support/errors.ts";
import { launchOf, MAX_BUFFER, type Options } from "./launch.ts";
import { ChildProcess } from "./spawn.ts";

type Callback = (error: Error | null, stdout: unknown, stderr: unknown) => void;

function collect(
  file: string,
  args: unknown[],
  given: Options | undefined,
  callback: Callback | undefined,
): ChildProcess {
  const { encoding = "utf8", maxBuffer = MAX_BUFFER, killSignal } = given ?? {};
  const child = new ChildProcess(launchOf(file, args, { ...given, stdio: "pipe" }));
  const cmd = [file, ...args].join(" ");
  let failure: Error | undefined;
  let answered = false;

  function gather(name: string, source: Readable | null): () => Buffer | string {
    const pieces: Uint8Array[] = [];
    let room = maxBuffer;
    // The caller may listen too, and expects text.
    if (encoding && Buffer.isEncoding(encoding)) source?.setEncoding(encoding);
    source?.on("data", (chunk) => {
      const bytes = toBytes(chunk, source.readableEncoding);
      pieces.push(bytes.subarray(0, Math.max(room, 0)));
      room -= bytes.length;
      if (room >= 0 || failure) return;
      failure = coded(RangeError, "ERR_CHILD_PROCESS_STDIO_MAXBUFFER", `${name} maxBuffer length exceeded`);
      child.kill(killSignal ?? undefined);
    });
    return () => present(concatenate(pieces), source?.readableEncoding);
  }

  const [out, err] = [gather("stdout", child.stdout), gather("stderr", child.stderr)];

  function answer(code?: number | null, signal?: string | null): void {
    if (answered) return;
    answered = true;
    const stderr = err();
    if (code !== 0)
      failure ??= Object.assign(new Error(`Command failed: ${cmd}\n${stderr}`), {
        code,
        killed: child.killed,
        signal,
      });
    callback?.(failure ? Object.assign(failure, { cmd }) : null, out(), stderr);
  }

  return child.on("close", answer).on("error", (error) => {
    failure = error;
    answer();
  });
}

/** Splits off the callback, which may stand in the place of any optional argument. */
function withoutCallback(rest: unknown[]): [unknown[], Callback | undefined] {
  const isCallback = (each: unknown): each is Callback => typeof each === "function";
  return [rest.filter((each) => !isCallback(each)), rest.find(isCallback)];
}

export function execFile(file: string, ...rest: unknown[]): ChildProcess {
  const [[second, third], callback] = withoutCallback(rest);
  const [args, options] = Array.isArray(second) ? [second, third] : [[], second ?? third];
  return collect(file, args, options as Options | undefined, callback);
}

export function exec(command: string, ...rest: unknown[]): ChildProcess {
  const [[given], callback] = withoutCallback(rest);
  const options = given as Options | undefined;
  return collect(
    requireString("command", command),
    [],
    { ...options, shell: options?.shell || true },
    callback,
  );
}

for (const run of [exec, execFile]) {
  const promised = (file: string, ...rest: unknown[]): Promise<unknown> => {
    const { promise, resolve, reject } = Promise.withResolvers();
    const settle: Callback = (error, stdout, stderr) =>
      error ? reject(Object.assign(error, { stdout, stderr })) : resolve({ stdout, stderr });
    return Object.assign(promise, { child: run(file, ...rest, settle) });
  };
  Object.assign(run, { [PROMISIFIED]: promised });
}
