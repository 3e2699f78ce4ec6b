// Plays a scenario in interactive Pi, and notes what the terminal shows after each step.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PI } from "../builder/pi-packages.ts";
import { type Model, startModel } from "./model.ts";
import type { Side } from "./play.ts";
import type { TerminalScenario, TerminalStep } from "./scenario.ts";
import { holds, PiTerminal } from "./tmux.ts";
import { normalise, type Trace } from "./trace.ts";
import { Workspace } from "./workspace.ts";

/** Has Pi show nothing at its start that depends on the machine, or on how an extension is loaded. */
export function quieten(workspace: Workspace, settings: object = {}): void {
  const file = join(workspace.home, ".pi/agent/settings.json");
  const all = { ...JSON.parse(readFileSync(file, "utf8")), quietStartup: true, ...settings };
  writeFileSync(file, JSON.stringify(all));
  // Pi warns if it finds no `fd`, which it uses only to complete the names of files.
  writeFileSync(join(workspace.home, "bin/fd"), "#!/bin/sh\n", { mode: 0o755 });
}

/** A label may lie over a border or a gap, or have a line of its own. So those count for one character. */
function linesOf(screen: string, rewrites: NonNullable<Side["rewrites"]>): string[] {
  const plain = rewrites.reduce((text, [from, to]) => text.replaceAll(from, to), screen);
  const lines = plain.split("\n").map((line) => line.replace(/([─━═ ])\1+/g, "$1").trim());
  return lines.filter((line) => line !== "");
}

/** The colours and attributes of the text's first character. tmux writes only their changes, each colour apart. */
function styleOf(screen: string, text: TerminalStep["until"]): object | undefined {
  const start = typeof text === "string" ? screen.indexOf(text) : -1;
  if (start < 0) return undefined;
  let style: Record<string, string | undefined> = {};
  // biome-ignore lint/suspicious/noControlCharactersInRegex: it looks for SGR sequences
  for (const [, codes] of screen.slice(0, start).matchAll(/\x1b\[([\d;]*)m/g)) {
    if (/^[39]\d/.test(codes)) style.foreground = codes === "39" ? undefined : codes;
    else if (/^(4|10)\d/.test(codes)) style.background = codes === "49" ? undefined : codes;
    else for (const code of codes.split(";")) style = Number(code) === 0 ? {} : { ...style, [code]: "on" };
  }
  return style;
}

async function playStep(step: TerminalStep, pi: PiTerminal, model: Model, side: Side): Promise<boolean> {
  const { until, gone, writes } = step;
  model.replies.push(...(step.replies ?? []));
  if (step.say !== undefined) await pi.say(step.say);
  if (step.type !== undefined) await pi.type(step.type);
  await pi.press(...(step.press ?? []));
  const hasCome = (screen: string): boolean =>
    (!until || holds(screen, until)) &&
    !(gone && holds(screen, gone)) &&
    (!writes || writes.test(pi.output()));
  return pi.waitFor(hasCome, side.patienceMs);
}

/** `stuck` says which step did not come to pass, and what the terminal showed then. */
export async function playInTerminal(
  scenario: TerminalScenario,
  side: Side,
): Promise<{ trace: Trace; stuck?: string }> {
  const model = await startModel();
  const workspace = new Workspace(model.url);
  let pi: PiTerminal | undefined;
  try {
    quieten(workspace, scenario.settings);
    workspace.prepare(scenario);
    pi = await PiTerminal.start(workspace, ["-e", side.load(workspace)]);
    const rewrites: Side["rewrites"] = [
      ...(side.rewrites ?? []),
      [workspace.home, "~"],
      [PI, "PI"],
      [/\d+(\.\d+)?m?s\b|\d+:\d\d:\d\d( [AP]M)?/g, "TIME"],
    ];
    const unlabelled: Side["rewrites"] = side.label ? [[side.label, ""]] : [];
    const steps: unknown[] = [];
    let stuck: string | undefined;
    for (const [index, step] of scenario.inTerminal.entries()) {
      if (!(await playStep(step, pi, model, side))) {
        stuck = `step ${index + 1} did not come to pass:\n${linesOf(await pi.screen(), []).join("\n")}`;
        break;
      }
      const lines = step.moves ? [] : linesOf(await pi.settled(), [...unlabelled, ...rewrites]);
      steps.push({ lines, style: styleOf(await pi.screen({ colour: true }), step.until) });
    }
    const trace = { steps, ui: [], tools: [], errors: [], requests: model.requests, entries: [] };
    return { trace: normalise(trace, rewrites), stuck };
  } finally {
    await pi?.quit();
    model.close();
    workspace.remove();
  }
}
