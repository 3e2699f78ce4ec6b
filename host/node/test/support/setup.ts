// The real binary and guests, and scratch folders for them to work in.

import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

export const PACKAGE = resolve(import.meta.dirname, "../..");
export const CHECKOUT = resolve(PACKAGE, "../..");
export const SUBJECT = join(PACKAGE, "test/fixtures/subject.ts");
export const SUBJECT_GRANTS = [
  "session.read",
  "session.write",
  "session.control",
  "agent.send",
  "context.edit",
  "tools.register",
  "tools.gate",
  "tools.control",
  "provider",
  "ui",
  "bus=ping",
  "bus=pong",
];

export const REDACTOR = {
  source: join(PACKAGE, "test/fixtures/redactor.ts"),
  allow: [
    ...SUBJECT_GRANTS.filter((grant) => !grant.startsWith("bus=")),
    ...["GUARDED", "FAILURES", "LINGER", "LATER"].map((name) => `env=${name}`),
    "fs.read=.",
    "model",
  ],
};

const TARGET = resolve(CHECKOUT, process.env.CARGO_TARGET_DIR ?? "target");
const SCRATCH = realpathSync(mkdtempSync(join(tmpdir(), "carrel-node-")));
after(() => rmSync(SCRATCH, { recursive: true, force: true }));

process.env.CARREL_BIN ??= join(TARGET, "debug/carrel");
process.env.CARREL_CACHE_DIR ??= join(TARGET, "test-cache");
Object.assign(process.env, {
  CARREL_CONFIG: "",
  CARREL_CONFIG_DIR: folder(),
  CARREL_DATA_DIR: folder(),
  PI_CODING_AGENT_DIR: folder({ "settings.json": '{"cacheWarming": "off"}' }),
  PI_OFFLINE: "1",
  PI_SKIP_VERSION_CHECK: "1",
});

/** A new folder with these files in it. */
export function folder(files = {}) {
  const path = mkdtempSync(join(SCRATCH, "case-"));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(path, name), content);
  return path;
}

/** The example `permission-gate`, which asks about a command with `sudo` in it. */
export function rustGate() {
  const build = ["build", "--quiet", "--locked", "--release", "--target", "wasm32-wasip2"];
  execFileSync("cargo", [...build, "--target-dir", join(TARGET, "guests")], {
    cwd: join(CHECKOUT, "examples/extensions"),
  });
  return join(TARGET, "guests/wasm32-wasip2/release/permission_gate.wasm");
}

/** For an extension in a test of what follows a denial: no call of its waits for a question. */
export const UNASKED = { "limits.questions": 0 };

/** Writes a configuration of `{name: {source, allow, ...}}`, and gives its path. */
export function configure(extensions, path = join(folder(), "carrel.toml")) {
  const table = ([name, fields]) => [
    `[extensions.${name}]`,
    ...Object.entries(fields).map(([key, value]) => `${key} = ${JSON.stringify(value)}`),
  ];
  writeFileSync(path, Object.entries(extensions).flatMap(table).join("\n"));
  return path;
}

/** Gives the first truthy value of `probe`. */
export async function until(probe) {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(10)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`it never happened that ${probe}`);
}

/** The processes that run, as `{pid, parent, command}`. */
export function processes() {
  const lines = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat=,args="], { encoding: "utf8" })
    .trim()
    .split("\n");
  return lines
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, parent, , ...words]) => ({
      pid: Number(pid),
      parent: Number(parent),
      command: words.join(" "),
    }));
}

export function isRunning(pid) {
  return processes().some((each) => each.pid === pid);
}

/** Kills a process, and waits until its parent has heard of that, which is when its id is gone. */
export async function kill(pid) {
  process.kill(pid, "SIGKILL");
  await until(() => spawnSync("ps", ["-p", String(pid)]).status !== 0);
}

/** Stops a process, and waits until it has: its threads may run on for a moment after the signal. */
export async function stall(pid) {
  process.kill(pid, "SIGSTOP");
  const states = () => execFileSync("ps", ["-L", "-o", "stat=", "-p", String(pid)], { encoding: "utf8" });
  await until(() =>
    states()
      .trim()
      .split("\n")
      .every((state) => state.startsWith("T")),
  );
}
