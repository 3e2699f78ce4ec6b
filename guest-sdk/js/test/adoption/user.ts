// Someone with Pi, Carrel and the loopback registries, and nothing else.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CARREL_VARIABLES } from "../../compat/carrel.ts";
import { RUNNING_PI, Workspace } from "../../compat/workspace.ts";
import { type Registries, write } from "./registries.ts";

export interface Ran {
  status: number;
  out: string;
  err: string;
}

/** The source of an extension whose one command is `/NAME`. It says what `expression` comes to. */
export function saying(name: string, expression: string, preamble = ""): string {
  return `${preamble}
export default function (pi) {
  pi.registerCommand("${name}", {
    description: "Says something",
    handler: async (args, ctx) => ctx.ui.notify("${name} says " + (${expression})),
  });
}
`;
}

export class User extends Workspace {
  constructor(registries: Registries, modelUrl = "http://127.0.0.1:9") {
    super(modelUrl);
    Object.assign(this.variables, {
      CARREL_CACHE_DIR: CARREL_VARIABLES.CARREL_CACHE_DIR,
      CARREL_PI: RUNNING_PI,
    });
    write(this.home, {
      ".npmrc": `registry=http://${registries.host}/\naudit=false\nupdate-notifier=false\n`,
    });
  }

  /** It does not block, since the registries are in this process. */
  run(program: string, args: string[], input = ""): Promise<Ran> {
    return new Promise((resolve) => {
      // Pi installs nothing while it is offline.
      const env = { ...this.variables, PI_OFFLINE: "" };
      const child = execFile(program, args, { cwd: this.cwd, env }, (error, out, err) =>
        resolve({ status: Number(error?.code ?? 0), out, err }),
      );
      child.stdin?.on("error", () => {}).end(input);
    });
  }

  carrel(line: string, input = ""): Promise<Ran> {
    return this.run(CARREL_VARIABLES.CARREL_BIN, line.split(" "), input);
  }

  /** Gives the output of a command that must succeed. */
  async ok(line: string, input = ""): Promise<string> {
    const [program, ...args] = line.split(" ");
    const { status, out, err } = await (program === "carrel"
      ? this.carrel(args.join(" "), input)
      : this.run(program, args));
    assert.equal(status, 0, `${line}\n${out}${err}`);
    return out;
  }

  read(path: string): string | undefined {
    const file = join(this.home, path);
    return existsSync(file) ? readFileSync(file, "utf8") : undefined;
  }

  /** Pi's settings, and Carrel's. */
  configurations(): (string | undefined)[] {
    return [this.read(".pi/agent/settings.json"), this.read(".config/carrel/carrel.toml")];
  }
}
