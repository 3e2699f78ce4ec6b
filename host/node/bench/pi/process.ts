// Pi's own command in RPC mode, with extensions that it runs itself or through the bridge.

import assert from "node:assert/strict";
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

const BRIDGE = resolve(import.meta.dirname, "../..");
export const PI = join(BRIDGE, "node_modules/@earendil-works/pi-coding-agent");
export const SCRATCH = mkdtempSync(join(tmpdir(), "carrel-bench-"));
process.on("exit", () => rmSync(SCRATCH, { recursive: true, force: true }));

const SETTINGS = { compaction: { enabled: false }, cacheWarming: "off", retry: { enabled: false } };

type Line = Record<string, unknown>;

export interface Setup {
  isBridged: boolean;
  sources: string[];
  allow: string[];
  work?: string;
  /** The text of the session to resume. */
  session?: string;
}

export class Pi {
  readonly notices: string[] = [];
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #lines: AsyncIterator<string>;
  readonly #home = mkdtempSync(join(SCRATCH, "home-"));

  constructor({ isBridged, sources, allow, work, session }: Setup) {
    const home = this.#home;
    const file = (name: string, text: string): string => {
      writeFileSync(join(home, name), text);
      return join(home, name);
    };
    mkdirSync(join(home, "agent"));
    file("agent/settings.json", JSON.stringify(SETTINGS));
    const table = (source: string, index: number): string =>
      `[extensions.e${index}]\nsource = ${JSON.stringify(source)}\nallow = ${JSON.stringify(allow)}\n`;
    const { PATH, CARREL_BIN, CARREL_CACHE_DIR } = process.env;
    const own = {
      CARREL_BIN,
      CARREL_CACHE_DIR,
      CARREL_CONFIG: file("carrel.toml", sources.map(table).join("")),
    };
    const env = {
      ...own,
      PATH,
      HOME: home,
      PI_CODING_AGENT_DIR: join(home, "agent"),
      PI_OFFLINE: "1",
      WORK: work,
    };
    const extensions = [join(import.meta.dirname, "model.ts"), ...(isBridged ? [BRIDGE] : sources)];
    const args = [
      ...[join(PI, "dist/bundle/cli.js"), "--mode", "rpc", "--provider", "scripted", "--model", "model"],
      ...["--no-extensions", ...extensions.flatMap((path) => ["-e", path])],
      ...(session ? ["--session", file("session.jsonl", session)] : ["--no-session"]),
    ];
    this.#child = spawn(process.execPath, args, { cwd: SCRATCH, env });
    this.#child.stderr.pipe(process.stderr);
    this.#lines = createInterface({ input: this.#child.stdout })[Symbol.asyncIterator]();
  }

  async request(type: string, fields: Line = {}): Promise<Line> {
    this.#child.stdin.write(`${JSON.stringify({ type, ...fields })}\n`);
    const response = await this.#until("response");
    assert(response.success, String(response.error));
    return response.data as Line;
  }

  async prompt(message: string): Promise<void> {
    await this.request("prompt", { message });
    await this.#until("agent_settled");
  }

  async reply(): Promise<string> {
    return (await this.request("get_last_assistant_text")).text as string;
  }

  /** Milliseconds, for every thread of Pi and of Carrel. */
  cpuTime(): number {
    return cpuTime(String(this.#child.pid));
  }

  async end(): Promise<void> {
    this.#child.stdin.end();
    await once(this.#child, "exit");
    rmSync(this.#home, { recursive: true });
  }

  async #until(type: string): Promise<Line> {
    for (;;) {
      const { value, done } = await this.#lines.next();
      assert(!done, "Pi has ended");
      const line: Line = JSON.parse(value);
      const hasFailed =
        line.type === "extension_error" || line.notifyType === "error" || line.notifyType === "warning";
      assert(!hasFailed, value);
      if (line.method === "notify") this.notices.push(line.message as string);
      if (line.type === type) return line;
    }
  }
}

function cpuTime(pid: string): number {
  let total = 0;
  for (const thread of readdirSync(`/proc/${pid}/task`)) {
    const read = (name: string): string[] =>
      readFileSync(`/proc/${pid}/task/${thread}/${name}`, "utf8").split(" ");
    total += Number(read("schedstat")[0]) / 1e6;
    for (const child of read("children").filter(Boolean)) total += cpuTime(child);
  }
  return total;
}
