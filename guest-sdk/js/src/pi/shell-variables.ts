// In Pi, a change to `process.env` reaches the agent's shell. This passes such changes to the host.

import * as shell from "carrel:extension/shell@1.0.0";
import { isRefusal } from "../runtime/errors.ts";
import { call, text } from "../runtime/imports.ts";
import { toFailure } from "../runtime/report.ts";
import { reportIgnored } from "../runtime/unsupported.ts";
import { onVariable } from "../runtime/variables.ts";
import { whenStarted } from "./bus.ts";

const pending = new Map<string, string | undefined>();

function send(): void {
  const changes = Array.from(pending, ([name, value]): [string, string | null] => [
    text(name),
    value === undefined ? null : text(value),
  ]);
  pending.clear();
  try {
    call(shell.setVariables, changes);
  } catch (error) {
    // The host has told the user of a denial.
    if (isRefusal(error, "stale", "denied")) return;
    reportIgnored(`its changes to variables do not reach the agent's shell: ${toFailure(error).message}`);
  }
}

onVariable((name, value) => {
  // A loop that sets many makes one call.
  if (pending.size === 0) whenStarted(() => Promise.resolve().then(send));
  pending.set(name, value);
});
