// `spawnSync`, `execSync` and `execFileSync`. Each holds the whole instance until the child ends.

import { type Output, runBlocking } from "carrel:extension/programs@1.0.0";
import { call, HostError } from "../../runtime/index.ts";
import { readBytes, write } from "../fs/descriptors.ts";
import { present, toBytes } from "../support/buffer.ts";
import { requireInteger, requireString } from "../support/errors.ts";
import { newChildPid, signalName } from "../support/pids.ts";
import { stderr } from "../support/standard-streams.ts";
import {
  type Launch,
  launchError,
  launchOf,
  MAX_BUFFER,
  type Options,
  start,
  type Wiring,
  wiringOf,
} from "./launch.ts";

type Captured = Buffer | string | null;

interface Result {
  error?: Error;
  status: number | null;
  signal: string | null;
  output: Captured[] | null;
  pid: number;
  stdout: Captured | undefined;
  stderr: Captured | undefined;
}

function inputOf({ input, encoding }: Options, wiring: Wiring): Uint8Array {
  if (input !== undefined && input !== null)
    return toBytes(input, encoding === "buffer" ? null : encoding, "options.input");
  return typeof wiring === "number" ? readBytes(wiring, null, null) : new Uint8Array();
}

function run(launch: Launch): Result {
  const { encoding, timeout, maxBuffer = MAX_BUFFER, killSignal } = launch.options;
  const [toInput, toOut, toErr] = wiringOf(launch.options);
  const input = inputOf(launch.options, toInput);
  const timeoutMs = Math.min(requireInteger("timeout", timeout ?? 0), 2 ** 32 - 1) || null;
  let outcome: Output;
  try {
    outcome = start(launch, (invocation) => call(runBlocking, { ...invocation, timeoutMs }, input));
  } catch (cause) {
    if (!(cause instanceof HostError)) throw cause;
    const error = launchError(cause, "spawnSync", launch);
    return { error, status: null, signal: null, output: null, pid: 0, stdout: undefined, stderr: undefined };
  }

  let size = 0;
  const deliver = (bytes: Uint8Array, wiring: Wiring): Captured => {
    if (typeof wiring === "number") write(wiring, bytes);
    if (wiring !== "pipe") return null;
    size += bytes.length;
    return present(bytes, encoding);
  };
  const [out, err] = [deliver(outcome.out, toOut), deliver(outcome.err, toErr)];
  const { code, signal, timedOut } = outcome.status;
  const result = {
    status: code,
    signal,
    output: [null, out, err],
    pid: newChildPid(),
    stdout: out,
    stderr: err,
  };
  if (!timedOut && size <= maxBuffer) return result;
  // Callers know these two endings by the signal that they chose.
  const error = launchError(timedOut ? "ETIMEDOUT" : "ENOBUFS", "spawnSync", launch);
  return { error, ...result, status: null, signal: signalName(killSignal ?? undefined) ?? signal };
}

function outputOrThrow(launch: Launch, command: string): Captured | undefined {
  const result = run(launch);
  if (!launch.options.stdio && result.stderr) stderr.write(result.stderr);
  if (!result.error && result.status === 0) return result.stdout;
  const explanation = result.stderr?.length ? `\n${result.stderr}` : "";
  const { error = new Error(`Command failed: ${command}${explanation}`), ...rest } = result;
  throw Object.assign(error, rest);
}

export function spawnSync(file: string, args?: unknown, options?: Options): Result {
  return run(launchOf(file, args, options));
}

export function execFileSync(file: string, args?: unknown, options?: Options): Captured | undefined {
  return outputOrThrow(launchOf(file, args, options), [file, ...(Array.isArray(args) ? args : [])].join(" "));
}

export function execSync(command: string, options?: Options): Captured | undefined {
  return outputOrThrow(
    launchOf(requireString("command", command), { ...options, shell: options?.shell || true }),
    command,
  );
}
