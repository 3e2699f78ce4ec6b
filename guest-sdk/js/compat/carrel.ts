// The `carrel` binary, as the comparison uses it.

import { execFile, execFileSync } from "node:child_process";
import { realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { SDK } from "../builder/pi-packages.ts";
import type { Example } from "./examples.ts";
import { RUNNING_PI, type Workspace } from "./workspace.ts";

export const CHECKOUT: string = join(SDK, "../..");
export const BRIDGE: string = join(CHECKOUT, "host/node");

export const CARREL_VARIABLES = {
  CARREL_BIN: process.env.CARREL_BIN ?? join(CHECKOUT, "target/debug/carrel"),
  CARREL_CACHE_DIR: process.env.CARREL_CACHE_DIR ?? join(CHECKOUT, "target/test-cache"),
};

/** Whether it is for the whole disk or home folder, every variable, any program or any host. */
export function isUnbounded(grant: string): boolean {
  return /^(fs\.(read|write)(=[/~])?|exec|env|net(\.tcp)?)$/.test(grant);
}

/** Runs the command as the workspace's user, and gives what it prints. */
export function carrel({ cwd, variables }: Workspace, ...args: string[]): string {
  const env = Object.assign(variables, {
    CARREL_CACHE_DIR: CARREL_VARIABLES.CARREL_CACHE_DIR,
    CARREL_PI: RUNNING_PI,
  });
  return execFileSync(CARREL_VARIABLES.CARREL_BIN, args, { cwd, env, encoding: "utf8", stdio: "pipe" });
}

/** Builds the example, and gives what `carrel inspect` says it needs, with its scenario's grants. */
export async function grantsOf({ path, scenario }: Example): Promise<string[]> {
  const env = { ...process.env, ...CARREL_VARIABLES };
  const { stdout } = await promisify(execFile)(env.CARREL_BIN, ["inspect", "--json", path], { env });
  const needs: { grant: string }[] = JSON.parse(stdout).capabilities;
  const bounded = needs.map(({ grant }) => grant).filter((grant) => !isUnbounded(grant));
  return [...new Set([...bounded, ...(scenario?.allow ?? [])])].sort();
}

function resolved(grants: string[]): string[] {
  return grants.map((grant) => grant.replace(/=\$TMPDIR$/, `=${realpathSync(tmpdir())}`));
}

/** Makes the example the only extension in the workspace's configuration, and gives that file. */
export function configure(
  workspace: Workspace,
  { name, path, scenario }: Example,
  grants: string[],
  denied: string[] = [],
): string {
  const file = join(workspace.home, "carrel.toml");
  const [source, allow, deny] = [path, resolved(grants), denied].map((value) => JSON.stringify(value));
  writeFileSync(
    file,
    `[extensions.${name}]\nsource = ${source}\nallow = ${allow}\ndeny = ${deny}\nconfine = ${scenario?.confine ?? true}\n`,
  );
  Object.assign(workspace.variables, CARREL_VARIABLES, { CARREL_CONFIG: file });
  return file;
}
