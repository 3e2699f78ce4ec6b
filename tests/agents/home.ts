// A scratch home with a project in it, and the real binary run there with a cleared environment.

import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { writeFiles } from "./driver.ts";
import { CACHE, CARREL, EXTENSIONS, type Name } from "./extensions.ts";

const SCRATCH = realpathSync(mkdtempSync(join(tmpdir(), "carrel-agents-")));
const started: ChildProcess[] = [];
after(() => {
  for (const child of started) child.kill("SIGKILL");
  rmSync(SCRATCH, { recursive: true, force: true });
});

export const CONFIG = ".config/carrel/carrel.toml";
/** In the form of an AWS access key, which the redactor knows. */
export const SECRET = ["AKIA", "Q7RJ2M4XT5WZ3N6B"].join("");

export class Home {
  readonly path = mkdtempSync(join(SCRATCH, "home-"));
  readonly project = join(this.path, "project");
  readonly env: Record<string, string> = {
    HOME: this.path,
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    CARREL_CACHE_DIR: CACHE,
  };

  constructor(extensions: Name[], files: Record<string, string> = {}) {
    const table = (name: Name) => {
      const { source, allow } = EXTENSIONS[name];
      return `[extensions.${name}]\nsource = ${JSON.stringify(source)}\nallow = ${JSON.stringify(allow)}\n`;
    };
    mkdirSync(this.project);
    this.write({ [CONFIG]: extensions.map(table).join("\n"), ...files });
  }

  write(files: Record<string, string>) {
    writeFiles(this.path, files);
  }

  /** Undefined if there is no such file. */
  read(name: string) {
    const path = join(this.path, name);
    return existsSync(path) ? readFileSync(path, "utf8") : undefined;
  }

  carrel(args: string[], input = "", program = CARREL) {
    const ran = spawnSync(program, args, { cwd: this.project, env: this.env, input, encoding: "utf8" });
    return { ...ran, said: (ran.stdout + ran.stderr).replace(/\s+/g, " ") };
  }

  /** A process that is killed when the tests end. */
  start(args: string[]) {
    const child = spawn(CARREL, args, { cwd: this.project, env: this.env });
    started.push(child);
    return child;
  }

  async serveHttp(): Promise<{ url: string; token: string }> {
    const [line] = await once(createInterface(this.start(["mcp", "--http", "0"]).stdout), "line");
    return JSON.parse(line);
  }
}

/** Gives the first truthy value of `probe`. */
export async function until(probe) {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(10)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`it never happened that ${probe}`);
}
