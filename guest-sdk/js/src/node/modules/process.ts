// `process` describes this instance and its session, never the host's process.

import { stat } from "carrel:extension/files@1.0.0";
import { reportPanic } from "carrel:extension/log@1.0.0";
import { exit as endInstance } from "wasi:cli/exit@0.2.12";
import { call, onEnd } from "../../runtime/index.ts";
import { requireBuiltin } from "../registry.ts";
import { now } from "../support/clock.ts";
import EventEmitter from "../support/emitter.ts";
import { env } from "../support/environment.ts";
import {
  asSyscall,
  errnoOf,
  invalidType,
  outOfRange,
  requireArray,
  requireString,
  systemError,
} from "../support/errors.ts";
import { named, tag } from "../support/globals.ts";
import { arch, changeFolder, cwd, identity, platform, UMASK } from "../support/machine.ts";
import { memoryUsage } from "../support/memory.ts";
import { missingMembers, NOT_NAMED, notAvailable } from "../support/missing.ts";
import { lives, livingChildren, madeUpPid, ownPid, signalName } from "../support/pids.ts";
import { stderr, stdin, stdout } from "../support/standard-streams.ts";
import { guard, nextTick, onUncaught } from "../support/ticks.ts";
import { emitWarning, sendWarningsTo } from "../support/warnings.ts";
import path from "./path.ts";

/** The release whose behaviour this layer follows, for libraries that choose their code by it. */
const NODE_VERSION = "24.12.0";

function chdir(folder: string): void {
  const [from, to] = [cwd(), path.resolve(requireString("directory", folder))];
  const { kind } = asSyscall(() => call(stat, to, true), "chdir", from, folder);
  if (kind !== "directory") throw systemError("ENOTDIR", "chdir", from, folder);
  changeFolder(to);
}

/** Ends this instance alone. The host starts another when the extension is next needed. */
function exit(code: number | string | undefined = process.exitCode): never {
  const status = Number(code ?? 0);
  guard(() => process.emit("exit", status));
  guard(() => call(reportPanic, `the extension called process.exit(${status})`));
  return endInstance({ tag: status === 0 ? "ok" : "err" }) as never;
}

function kill(pid: number, signal?: string | number): true {
  if (Number(pid) !== (Number(pid) | 0) || pid === null) throw invalidType("pid", "of type number", pid);
  const name = signalName(signal ?? undefined);
  // A negative id means a group, and the host always signals a child's whole group.
  const target = Math.abs(Number(pid));
  if (target === ownPid()) {
    if (name && !process.emit(name, name)) throw notAvailable(`Sending ${name} to process.pid`);
    return true;
  }
  if (livingChildren.get(target)?.(name)) return true;
  const isThere = target === 0 || lives(target);
  if (isThere && !name) return true;
  const [code, reason] = isThere
    ? ["EPERM", ": an extension can signal only its own children"]
    : ["ESRCH", ""];
  throw Object.assign(new Error(`kill ${code}${reason}`), { errno: errnoOf(code), code, syscall: "kill" });
}

const nanoseconds = (): bigint => BigInt(Math.round(now() * 1e6));

function hrtime(since: [number, number] = [0, 0]): [number, number] {
  if (requireArray("time", since).length !== 2) throw outOfRange("time", "2", since.length);
  const elapsed = nanoseconds() - BigInt(since[0]) * 1_000_000_000n - BigInt(since[1]);
  return [Number(elapsed / 1_000_000_000n), Number(elapsed % 1_000_000_000n)];
}

class Process extends EventEmitter {
  exitCode: number | string | undefined;

  get pid(): number {
    return ownPid();
  }

  /** No process has it, and `kill` treats it as one that lives. */
  get ppid(): number {
    return madeUpPid() - 1;
  }

  get platform(): string {
    return platform();
  }

  get arch(): string {
    return arch();
  }
}

tag({ process: Process });

const process: Process = Object.assign(
  new Process().setMaxListeners(0),
  named({
    title: "carrel",
    version: `v${NODE_VERSION}`,
    versions: { node: NODE_VERSION },
    release: { name: "node" },
    features: { inspector: false, debug: false, ipv6: true },
    config: { target_defaults: {}, variables: {} },
    // An extension is not a script, and is not shown the agent's arguments.
    argv: ["node", ""],
    argv0: "node",
    execArgv: [],
    execPath: "node",
    env,
    stdin,
    stdout,
    stderr,
    cwd,
    chdir,
    exit,
    kill,
    nextTick,
    emitWarning,
    hrtime: Object.assign(hrtime, { bigint: nanoseconds }),
    uptime: (): number => now() / 1000,
    umask(mask?: unknown): number {
      if (mask !== undefined) throw notAvailable("Setting process.umask");
      return UMASK;
    },
    getBuiltinModule: (id: string): unknown => requireBuiltin(requireString("id", id)),
    getuid: (): number => identity().user,
    geteuid: (): number => identity().user,
    getgid: (): number => identity().group,
    getegid: (): number => identity().group,
    memoryUsage: Object.assign(memoryUsage, { rss: (): number => memoryUsage().rss }),
    ...missingMembers("process", "loadEnvFile", NOT_NAMED),
    ...missingMembers(
      "process",
      `abort binding cpuUsage threadCpuUsage resourceUsage availableMemory constrainedMemory execve getgroups
    setuid setgid seteuid setegid getActiveResourcesInfo setUncaughtExceptionCaptureCallback`,
    ),
    ...missingMembers("process", "dlopen", "native addons cannot run"),
  }),
);

sendWarningsTo(process);

// An instance ends with its session, which is as near as an extension comes to the process's end.
process.on("newListener", (event) => {
  if (event === "exit" && process.listenerCount("exit") === 0) onEnd(() => process.emit("exit", 0));
});

onUncaught((error) => process.emit("uncaughtException", error, "uncaughtException"));

export default process;
