// What `/carrel` shows.

import type { Extension } from "../extension.ts";
import { LEAVING_SANDBOX } from "../generated/pi.ts";
import type { ExtensionStatistics, SessionGrants } from "../types.ts";
import type { Link } from "./link.ts";
import type { Recent } from "./reports.ts";
import { namesOf } from "./unconfined.ts";

const MIB = 1024 * 1024;

export async function describe(
  { session, failure, catalogue, reports, recovering }: Link,
  unconfined: string[],
): Promise<string> {
  if (failure || !session) {
    const effect = recovering.isWaived ? "Pi goes on without them." : "Prompts and tool calls are held back.";
    return `${failure?.message ?? "Carrel's extensions have not started"}\n${effect}`;
  }
  const [{ version, config }, statistics] = await Promise.all([catalogue.host.info(), session.statistics()]);
  const lines = [`Carrel ${version}, epoch ${statistics.epoch}, configured in ${config}`];
  if (unconfined.length > 0)
    lines.push(
      "",
      `Unconfined, with all of your rights: ${namesOf(unconfined)}. /carrel adopt sandboxes them.`,
    );
  for (const { extension, message } of recovering.missing) {
    const state = recovering.isWithout(extension) ? "left out" : "required, and holding everything back";
    lines.push("", `${extension} (${state})`, `  ${message}`);
  }
  if (session.extensions.length + recovering.missing.length === 0)
    lines.push("It has no extensions. Add one with `carrel add`, and run /reload.");
  for (const extension of session.extensions) {
    const { name } = extension;
    const state = !session.registrations.extensions.includes(name)
      ? " (left out)"
      : extension.required
        ? " (required)"
        : "";
    const totals = statistics.extensions.find((each) => each.extension === name);
    const rows = rowsOf(extension, await session.grants(name), totals, reports.recent.get(name)).filter(
      ([, values]) => values.length > 0,
    );
    lines.push("", name + state);
    for (const [title, values] of rows) {
      lines.push(...values.map((value, index) => `  ${(index === 0 ? title : "").padEnd(9)}${value}`));
    }
  }
  return lines.join("\n");
}

function rowsOf(
  { source, manifest, capabilities }: Extension,
  { allow, deny }: SessionGrants,
  totals?: ExtensionStatistics,
  recent?: Recent,
): [string, string[]][] {
  const kindOf = (grant: string): string => grant.split("=")[0];
  const requested = [
    ...capabilities.map(({ name }) => name),
    ...(manifest?.capabilities.map(({ grant }) => kindOf(grant)) ?? []),
  ];
  const granted = allow.filter((grant) => !manifest || requested.includes(kindOf(grant)));
  const leaving = granted.filter((grant) => LEAVING_SANDBOX.includes(grant));
  const {
    calls = 0,
    blocks = 0,
    restarts = 0,
    denials = 0,
    errors = 0,
    timeMs = 0,
    memory = 0,
    peakMemory = 0,
  } = totals ?? {};
  const size = (bytes: number): string => `${(bytes / MIB).toFixed(1)} MiB`;
  return [
    ["source", [source]],
    ["grants", [granted.join(", ") || "only the baseline"]],
    ["except", deny.length > 0 ? [deny.join(", ")] : []],
    ["risk", leaving.length > 0 ? [`${leaving.join(", ")} can lead outside the sandbox`] : []],
    ["memory", [`${size(memory)}, at most ${size(peakMemory)}`]],
    ["calls", [`${calls} in ${Math.round(timeMs)} ms; blocks: ${blocks}; restarts: ${restarts}`]],
    ["denials", [String(denials), ...(recent?.denials ?? [])]],
    ["errors", [String(errors), ...(recent?.errors ?? [])]],
    ["log", recent?.log ?? []],
  ];
}
