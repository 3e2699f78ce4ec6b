// Whether an extension registers the same things in Carrel as in Pi.

import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Host } from "../../../host/node/src/index.ts";
import { CARREL_VARIABLES, configure } from "./carrel.ts";
import type { Example } from "./examples.ts";
import { comparable, type Registered } from "./registrations.ts";
import { difference } from "./trace.ts";
import { RUNNING_PI, Workspace } from "./workspace.ts";

/** Nothing here calls the model. */
const NO_MODEL = "http://model.invalid/v1";

// `carrel serve` inherits them.
Object.assign(process.env, CARREL_VARIABLES);

async function inPi({ path }: Example, { home, cwd, variables }: Workspace): Promise<Registered> {
  const output = join(home, "registered.json");
  const args = [join(import.meta.dirname, "load-in-pi.ts"), path, output];
  await promisify(execFile)(process.execPath, args, { cwd, env: { ...variables, CARREL_PI: RUNNING_PI } });
  return JSON.parse(readFileSync(output, "utf8"));
}

async function inCarrel(example: Example, grants: string[], workspace: Workspace): Promise<Registered> {
  const host = new Host({ config: configure(workspace, example, grants), onDiagnostic() {} });
  try {
    const { extensions, leftOut } = await host.loadConfigured();
    const failures = leftOut.map(({ message }) => message);
    const { registrations } = await host.open({
      extensions,
      cwd: workspace.cwd,
      variables: workspace.variables,
      agent: {
        report({ report }) {
          if (report.type === "failure" || report.type === "leftOut") failures.push(report.message);
        },
      },
    });
    if (failures.length > 0) throw new Error(failures.join("; "));
    return {
      ...registrations,
      flags: registrations.flags.map((flag) => ({ ...flag, type: flag.isBoolean ? "boolean" : "string" })),
      events: registrations.events.map(({ event }) => event),
      providers: (registrations.offers ?? []).map(({ name }) => name.replace(/^[^/]*\//, "")),
    };
  } finally {
    await host.close();
  }
}

/** How Carrel's registrations differ from Pi's, or nothing if they do not. */
export async function loadDifference(example: Example, grants: string[]): Promise<string | undefined> {
  const workspace = new Workspace(NO_MODEL);
  try {
    workspace.prepare(example.scenario);
    const expected = await inPi(example, workspace);
    return difference(comparable(expected), comparable(await inCarrel(example, grants, workspace)));
  } finally {
    workspace.remove();
  }
}
