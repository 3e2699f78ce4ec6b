// The question that makes failing closed livable: try again, or go on without.

import type { Recovery } from "../agent.ts";
import type { Binding } from "./binding.ts";
import { plainText } from "./checks.ts";
import { labelled, OWN_NAME } from "./ui.ts";

/** Most of a cause is an extension's own words, which must not push the choices off the screen. */
const LONGEST_CAUSE = 600;
/** A program that drives Pi may never answer, and Pi cannot abort or quit while some handlers wait. */
export const UNATTENDED_MS = 120_000;

export interface Question {
  cause: string;
  /** The words of each choice. */
  retry: string;
  without: string;
}

/** Gives null if the user says to stop, nobody can be asked, or `signal` fires. */
export async function put({ view }: Binding, question: Question, signal: AbortSignal): Promise<Recovery> {
  const { retry, without } = question;
  const cause = plainText(question.cause).replace(/\s+/g, " ").slice(0, LONGEST_CAUSE);
  const timeout = view.mode === "tui" ? undefined : UNATTENDED_MS;
  const choice = await view.ui.select(labelled(OWN_NAME, cause), [retry, without, "Stop"], {
    signal,
    timeout,
  });
  if (choice === retry) return "retry";
  return choice === without ? "without" : null;
}
