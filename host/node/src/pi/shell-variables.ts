// Variables that extensions set for Pi's shell. Pi takes those from the process, so they can be set only
// where the process has one session.

import { CarrelError } from "../error.ts";
import { isPiCommand } from "./shared.ts";

function assign(name: string, value: string | null | undefined): void {
  if (typeof value === "string") process.env[name] = value;
  else delete process.env[name];
}

export class ShellVariables {
  /** What each was before its first change. */
  readonly #earlier = new Map<string, string | undefined>();
  readonly #ended: AbortSignal;

  /** All changes are undone when `ended` fires. */
  constructor(ended: AbortSignal) {
    this.#ended = ended;
    ended.addEventListener("abort", () => {
      for (const [name, value] of this.#earlier) assign(name, value);
    });
  }

  set(changes: [name: string, value: string | null][]): void {
    if (!isPiCommand()) {
      throw new CarrelError(
        "unsupported",
        "variables for the shell, which all sessions of this process share",
      );
    }
    if (this.#ended.aborted) return;
    for (const [name, value] of changes) {
      if (!this.#earlier.has(name)) this.#earlier.set(name, process.env[name]);
      assign(name, value);
    }
  }
}
