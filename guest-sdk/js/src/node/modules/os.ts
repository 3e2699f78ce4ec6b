import { getLoad, type Load } from "carrel:extension/machine@1.0.0";
import { runBlocking } from "carrel:extension/programs@1.0.0";
import { dlopen, errno, priority, signals } from "unenv/node/internal/os/constants";
import { call } from "../../runtime/index.ts";
import { decodeUtf8 } from "../support/bytes.ts";
import { env } from "../support/environment.ts";
import { asSyscall, systemError } from "../support/errors.ts";
import { named } from "../support/globals.ts";
import { arch, identity, machine, platform } from "../support/machine.ts";
import { missingMembers, refuseOptions } from "../support/missing.ts";

let userName: string | undefined;

/** The host does not look users up, so the name comes from a program, and needs its grant. */
function askUserName(): string {
  const invocation = { program: "id", arguments: ["-un"], cwd: null, variables: [], timeoutMs: null };
  const { status, out } = asSyscall(() => call(runBlocking, invocation, new Uint8Array()), "os.userInfo");
  if (status.code !== 0) throw systemError("EIO", "os.userInfo");
  return decodeUtf8(out).trim();
}

function userInfo(options?: { encoding?: string }): object {
  if (options?.encoding === "buffer") refuseOptions("os.userInfo", options, ["encoding"]);
  return {
    uid: identity().user,
    gid: identity().group,
    get username(): string {
      userName ??= askUserName();
      return userName;
    },
    homedir: machine().home,
    get shell(): string | null {
      return env.SHELL ?? null;
    },
  };
}

const load = (member: string): Load => asSyscall(() => call(getLoad), `os.${member}`);

export default named({
  EOL: "\n",
  devNull: "/dev/null",
  constants: { signals, errno, priority, dlopen },
  platform,
  arch,
  homedir: (): string => env.HOME ?? machine().home,
  tmpdir: (): string => (env.TMPDIR || machine().temp).replace(/(?<=.)\/+$/, ""),
  type: (): string => (platform() === "darwin" ? "Darwin" : "Linux"),
  machine: (): string => (platform() === "darwin" && arch() === "arm64" ? "arm64" : machine().arch),
  endianness: (): string => "LE",
  availableParallelism: (): number => 1,
  // An extension has one thread. The rest is what Node gives when the system will not say.
  cpus: (): object[] => [
    { model: "unknown", speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } },
  ],
  hostname: (): string => identity().hostName,
  release: (): string => identity().release,
  version: (): string => identity().version,
  userInfo,
  uptime: (): number => Number(load("uptime").uptimeSeconds),
  totalmem: (): number => Number(load("totalmem").totalMemory),
  freemem: (): number => Number(load("freemem").freeMemory),
  loadavg: (): number[] => Array.from(load("loadavg").averages),
  ...missingMembers("os", "networkInterfaces getPriority setPriority"),
});
