// Keeps Carrel told of whether Pi is idle.

import type { Binding } from "./binding.ts";

/** Pi sends no event when a compaction is over, or when a run fails to start. */
const RECHECK_MS = 100;
/** How long a message that should start a run counts as one. An `input` handler may swallow it. */
const EXPECTED_MS = 1000;

export class Idleness {
  readonly #binding: Binding;
  #sent = true;
  #expectedUntil = 0;
  #recheck: NodeJS.Timeout | undefined;

  constructor(binding: Binding) {
    this.#binding = binding;
  }

  /** The value that the epoch starts with. */
  begin(): boolean {
    this.#sent = this.#binding.view.context.isIdle();
    return this.#sent;
  }

  /** An extension that sends a message and then waits for idle means to wait for its run. */
  expectRun(): void {
    this.#expectedUntil = performance.now() + EXPECTED_MS;
    this.refresh();
  }

  refresh(): void {
    const session = this.#binding.running;
    if (!session || this.#binding.isAbandoned) return;
    const isPiIdle = this.#binding.view.context.isIdle();
    if (!isPiIdle) this.#expectedUntil = 0;
    const idle = isPiIdle && performance.now() >= this.#expectedUntil;
    if (idle !== this.#sent) session.update({ idle });
    this.#sent = idle;
    if (idle) return;
    this.#recheck ??= setTimeout(() => {
      this.#recheck = undefined;
      this.refresh();
    }, RECHECK_MS).unref();
  }
}
