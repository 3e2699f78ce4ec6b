// The extensions that Pi's own command runs beside the sandbox: telling the user, and taking them over.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { basename } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import * as pi from "@earendil-works/pi-coding-agent";
import { messageOf } from "../error.ts";
import { plainText } from "./checks.ts";
import type { Link } from "./link.ts";
import { loadedBy } from "./setup/native.ts";
import { installed, isPiCommand } from "./shared.ts";
import { labelled, OWN_NAME } from "./ui.ts";

const SANDBOX = "Sandbox them, and reload";

/** Their sources. Those of `-e` are not among them, since the user has just chosen those. */
export async function unconfined(cwd: string, trustsProject?: boolean): Promise<string[]> {
  const { noExtensions, projectTrustOverride } = pi.parseArgs(process.argv.slice(2));
  if (!isPiCommand() || noExtensions) return [];
  const place = { cwd, agentDir: pi.getAgentDir(), trustsProject: trustsProject ?? projectTrustOverride };
  return (await loadedBy(pi, place)).native.map(({ source }) => source);
}

export function namesOf(sources: string[]): string {
  return sources.map((source) => `\`${plainText(basename(source))}\``).join(", ");
}

export async function warnOfUnconfined({ reports }: Link, context: pi.ExtensionContext): Promise<void> {
  try {
    const sources = await unconfined(context.cwd, context.isProjectTrusted());
    const remedy = context.hasUI ? "type /carrel adopt" : "run `carrel setup pi`";
    if (sources.length > 0)
      reports.warn(
        `Pi runs ${namesOf(sources)} unconfined, with all of your rights; to change that, ${remedy}`,
      );
  } catch (error) {
    reports.warn(`cannot tell which extensions Pi runs unconfined: ${messageOf(error)}`);
  }
}

/** Runs `carrel setup pi`, with its question as a dialog. One process shows the plan and carries it out. */
export async function adopt(
  names: string[],
  config: string,
  context: pi.ExtensionCommandContext,
): Promise<void> {
  const { ui, cwd, hasUI } = context;
  if (!hasUI || !isPiCommand()) throw new Error("nobody can be asked here; run `carrel setup pi`");
  const trust = context.isProjectTrusted() ? ["--trust-project"] : [];
  const args = ["setup", "pi", "--json", "--config", config, ...trust, "--", ...names];
  const env = { ...process.env, CARREL_PI: pi.getPackageDir() };
  const child = spawn(installed.binary ?? "carrel", args, { cwd, env });
  // It may be done before it reads an answer.
  child.stdin.on("error", () => {});
  const errors = text(child.stderr);
  let agreed: boolean | undefined;
  const converse = async (): Promise<void> => {
    for await (const line of createInterface({ input: child.stdout })) {
      const { type, text, ready } = JSON.parse(line);
      ui.setStatus(OWN_NAME, undefined);
      if (type === "plan" && ready.length > 0) {
        agreed = (await ui.select(labelled(OWN_NAME, text), ["Cancel", SANDBOX])) === SANDBOX;
      } else {
        if (!agreed) ui.notify(labelled(OWN_NAME, text.trim()), "info");
        agreed ??= false;
      }
      child.stdin.end(agreed ? "y\n" : "n\n");
    }
  };
  ui.setStatus(OWN_NAME, labelled(OWN_NAME, "building the extensions, and trying each…"));
  try {
    const [[status]] = await Promise.all([once(child, "close"), converse()]);
    if (status !== 0 && agreed !== false) throw new Error((await errors).trim());
  } finally {
    ui.setStatus(OWN_NAME, undefined);
  }
  if (agreed) await context.reload();
}
