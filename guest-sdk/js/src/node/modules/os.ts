import { runBlocking } from "carrel:extension/programs@1.0.0";
import { errno, signals } from "unenv/node/internal/os/constants";
import { call } from "../../runtime/index.ts";
import { decodeUtf8 } from "../support/bytes.ts";
import { env } from "../support/environment.ts";
import { asSyscall, systemError } from "../support/errors.ts";
import { arch, machine, platform } from "../support/machine.ts";
import { missingMembers } from "../support/missing.ts";

const answers = new Map<string, string>();

/** The host does not reveal these facts, so they come from a program, and need its grant. */
function ask(member: string, program: string, flag: string): string {
  const invocation = { program, arguments: [flag], cwd: null, variables: [], timeoutMs: null };
  const known = answers.get(program + flag);
  if (known !== undefined) return known;
  const { status, out } = asSyscall(() => call(runBlocking, invocation, new Uint8Array()), `os.${member}`);
  if (status.code !== 0) throw systemError("EIO", `os.${member}`);
  const answer = decodeUtf8(out).trim();
  answers.set(program + flag, answer);
  return answer;
}

export default {
  EOL: "\n",
  devNull: "/dev/null",
  constants: { signals, errno },
  platform,
  arch,
  homedir: (): string => env.HOME ?? machine().home,
  tmpdir: (): string => machine().temp.replace(/(?<=.)\/+$/, ""),
  type: (): string => (platform() === "darwin" ? "Darwin" : "Linux"),
  machine: (): string => (platform() === "darwin" && arch() === "arm64" ? "arm64" : machine().arch),
  endianness: (): string => "LE",
  availableParallelism: (): number => 1,
  // An extension has one thread. The rest is what Node gives when the system will not say.
  cpus: (): object[] => [
    { model: "unknown", speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } },
  ],
  hostname: (): string => ask("hostname", "uname", "-n"),
  release: (): string => ask("release", "uname", "-r"),
  version: (): string => ask("version", "uname", "-v"),
  userInfo: (): object => ({
    uid: Number(ask("userInfo", "id", "-u")),
    gid: Number(ask("userInfo", "id", "-g")),
    username: ask("userInfo", "id", "-un"),
    homedir: machine().home,
    get shell(): string | null {
      return env.SHELL ?? null;
    },
  }),
  ...missingMembers("os", "uptime totalmem freemem loadavg networkInterfaces getPriority setPriority"),
};
