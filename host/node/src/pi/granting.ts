// Carrel's question about a grant, as one of Pi's dialogs.

import type { GrantAnswer, GrantQuestion } from "../types.ts";
import type { Binding } from "./binding.ts";
import { UNATTENDED_MS } from "./question.ts";
import { labelled, OWN_NAME } from "./ui.ts";

/** Gives null if nobody can be asked. */
export async function askGrant(
  binding: Binding,
  { text, choices }: GrantQuestion,
  signal: AbortSignal,
): Promise<GrantAnswer | null> {
  if (!binding.isActive) return null;
  const { ui, mode, hasUI } = binding.view;
  // In RPC mode Pi reads no answer until its extensions have started.
  if (!hasUI || (mode !== "tui" && binding.isStarting)) return null;
  const withdrawn = AbortSignal.any([signal, binding.ended]);
  const labels = choices.map(({ label }) => label);
  const timeout = mode === "tui" ? undefined : UNATTENDED_MS;
  const chosen = await ui.select(labelled(OWN_NAME, text), labels, { signal: withdrawn, timeout });
  if (withdrawn.aborted) return null;
  return choices.find(({ label }) => label === chosen)?.answer ?? "no";
}
