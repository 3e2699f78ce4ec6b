import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { PI } from "../builder/pi-packages.ts";
import { type Model, startModel } from "./model.ts";
import { PiProcess } from "./pi-process.ts";
import type { Scenario, Step } from "./scenario.ts";
import { normalise, type Trace, toolsOf, uiOf } from "./trace.ts";
import { Workspace } from "./workspace.ts";

/** One way to load an extension into Pi. */
export interface Side {
  /** Prepares the workspace, and gives the path for Pi's `-e`. */
  load(workspace: Workspace): string;
  /** How long to wait for something that the scenario expects. */
  patienceMs: number;
  /** Pi refuses a flag that no extension has registered. */
  hasFlags?: false;
  rewrites?: [string | RegExp, string][];
  /** What marks the extension's parts of a terminal. */
  label?: string;
}

/** For whatever must happen, however loaded the machine is. */
export const PATIENCE_MS = 90_000;

const HELPER = fileURLToPath(new URL("./extensions/helper.js", import.meta.url));

async function ask(pi: PiProcess, type: string): Promise<Record<string, unknown>> {
  return ((await pi.request({ type }, PATIENCE_MS))?.data ?? {}) as Record<string, unknown>;
}

async function isIdle(pi: PiProcess): Promise<boolean> {
  const { isStreaming, isCompacting } = await ask(pi, "get_state");
  return !isStreaming && !isCompacting;
}

/** From the file, once there is one: in memory, an entry changes with the object that it was made from. */
async function entriesOf(pi: PiProcess): Promise<unknown[]> {
  const file = String((await ask(pi, "get_state")).sessionFile);
  if (!existsSync(file)) return ((await ask(pi, "get_entries")).entries ?? []) as unknown[];
  const [_header, ...lines] = readFileSync(file, "utf8").trim().split("\n");
  return lines.map((line) => JSON.parse(line));
}

async function playStep(
  step: Step,
  pi: PiProcess,
  model: Model,
  workspace: Workspace,
  side: Side,
): Promise<unknown> {
  const start = pi.lines.length;
  const printed = (text: string) => (): boolean =>
    pi.lines.slice(start).some((line) => JSON.stringify(line).includes(text));
  model.replies.push(...(step.replies ?? []));
  pi.answers.push(...(step.answers ?? []));

  const command = step.rpc ?? { type: "prompt", message: step.prompt };
  const outcome =
    step.shell === undefined ? await pi.request(command, PATIENCE_MS) : workspace.shell(step.shell);
  for (const field of step.omits ?? [])
    Reflect.deleteProperty(Object((outcome as { data?: object }).data), field);
  if (step.until && !(await pi.waitFor(printed(step.until), side.patienceMs))) return "it never came";
  if (step.leavesRunning) {
    await pi.waitFor(() => model.replies.length === 0, side.patienceMs);
    return outcome;
  }
  const started = (outcome as { data?: { disposition?: string } })?.data?.disposition === "started";
  if (started && !(await pi.waitFor(printed("agent_settled"), PATIENCE_MS))) return "the run never settled";
  await pi.waitFor(() => isIdle(pi), PATIENCE_MS);
  return outcome;
}

export async function play(scenario: Scenario, side: Side): Promise<{ trace: Trace; stderr: string }> {
  const model = await startModel();
  const workspace = new Workspace(model.url);
  let pi: PiProcess | undefined;
  try {
    workspace.prepare(scenario);
    const flags = Object.entries((side.hasFlags ?? scenario.flags) || {}).flatMap(([name, value]) => [
      `--${name}`,
      value,
    ]);
    pi = new PiProcess(workspace, ["-e", side.load(workspace), "-e", HELPER, ...flags]);
    await isIdle(pi);
    const steps = [];
    for (const step of scenario.steps) steps.push(await playStep(step, pi, model, workspace, side));
    const entries = await entriesOf(pi);
    steps.push(pi.exited ? "Pi had quit" : "Pi was running");
    await pi.quit(PATIENCE_MS);
    if (scenario.after) steps.push(workspace.shell(scenario.after));

    const trace = {
      steps,
      ui: uiOf(pi.lines, scenario),
      tools: toolsOf(pi.lines),
      errors: pi.lines.filter(({ type }) => type === "extension_error"),
      requests: model.requests,
      entries,
    };
    const rewrites: Side["rewrites"] = [
      ...(side.rewrites ?? []),
      [workspace.home, "~"],
      [PI, "PI"],
      [model.url, "MODEL"],
      [/\d{4}-\d\d-\d\dT[\d:.]+Z/g, "TIME"],
      [/(?<=entry )[\da-f]{8}\b/g, "ID"],
      [/\/carrel-tmp-\w{12}/g, ""],
      [/(?<=pi-rg-)\w{6}/g, "RANDOM"],
    ];
    return { trace: normalise(trace, rewrites), stderr: pi.stderr };
  } finally {
    await pi?.quit(0);
    model.close();
    workspace.remove();
  }
}
