// A scratch home and working folder, so that Pi sees nothing of the user's.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { PI } from "../builder/pi-packages.ts";
import type { Scenario } from "./scenario.ts";

/** The Pi that is run, which is the SDK's own unless the comparison is about another. */
export const RUNNING_PI: string = process.env.CARREL_PI || PI;
export const PI_CLI = join(RUNNING_PI, "dist/bundle/cli.js");

const SETTINGS = {
  defaultProvider: "scripted",
  defaultModel: "first",
  cacheWarming: "off",
  retry: { enabled: false },
  compaction: { keepRecentTokens: 1 },
};

export class Workspace {
  readonly home = realpathSync(mkdtempSync(join(tmpdir(), "carrel-compat-")));
  readonly cwd = join(this.home, "project");
  readonly variables: Record<string, string> = {
    HOME: this.home,
    PATH: [join(this.home, "bin"), process.env.PATH].join(delimiter),
    PI_OFFLINE: "1",
    PI_SKIP_VERSION_CHECK: "1",
  };
  #cleanup: string | undefined;

  constructor(modelUrl: string) {
    const agent = join(this.home, ".pi/agent");
    for (const folder of [agent, this.cwd, join(this.home, "bin")]) mkdirSync(folder, { recursive: true });
    const provider = (...ids: string[]) => ({
      baseUrl: modelUrl,
      api: "openai-completions",
      apiKey: "scripted",
      models: ids.map((id) => ({ id, reasoning: id === "thinker" })),
    });
    // custom-compaction asks for this model by name.
    const providers = {
      scripted: provider("first", "second", "thinker"),
      google: provider("gemini-2.5-flash"),
    };
    writeFileSync(join(agent, "models.json"), JSON.stringify({ providers }));
    writeFileSync(join(agent, "settings.json"), JSON.stringify(SETTINGS));
    writeFileSync(join(this.home, "bin/pi"), `#!/bin/sh\nexec '${process.execPath}' '${PI_CLI}' "$@"\n`, {
      mode: 0o755,
    });
  }

  prepare({ setup, cleanup }: Partial<Scenario> = {}): void {
    if (setup) this.shell(setup);
    this.#cleanup = cleanup;
  }

  shell(script: string): string {
    return execFileSync("sh", ["-ec", script], {
      cwd: this.cwd,
      env: this.variables,
      encoding: "utf8",
      stdio: "pipe",
    });
  }

  remove(): void {
    if (this.#cleanup) this.shell(this.#cleanup);
    // A Pi that was hung up on may still be writing.
    rmSync(this.home, { recursive: true, force: true, maxRetries: 10 });
  }
}
