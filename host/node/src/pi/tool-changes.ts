// Gives Pi the tools that have changed, at a pace that leaves it time for its own work.
//
// Pi rebuilds its whole table of tools on each registration. An extension that keeps changing its tools
// would so spend Pi's time, which no limit of the host counts.

import { messageOf } from "../error.ts";
import type { RegisteredTool } from "../types.ts";
import type { Binding } from "./binding.ts";

/** What one extension's changes may take at once: enough to change a hundred tools, twice over. */
const BURST_MS = 250;
/** The share of Pi's time that they may take in the long run. */
const SHARE = 0.02;
const CATCH_UP_MS = 1000;

export class ToolChanges {
  readonly #binding: Binding;
  /** What Pi has by each name. The text is empty for a tool that is hidden. */
  readonly #applied = new Map<string, { extension: string; text: string }>();
  /** What Pi has yet to be given, the longest waiting first. Nothing stands for a removal. */
  readonly #waiting = new Map<string, RegisteredTool | undefined>();
  /** By extension, the time at which its changes so far will have been paid for. */
  readonly #paidAt = new Map<string, number>();
  #catchUp: NodeJS.Timeout | undefined;

  constructor(binding: Binding) {
    this.#binding = binding;
  }

  want(tools: readonly RegisteredTool[]): void {
    const wanted = new Map(tools.map((tool) => [tool.name, tool]));
    for (const name of new Set([...this.#applied.keys(), ...wanted.keys()])) {
      const tool = wanted.get(name);
      const applied = this.#applied.get(name);
      // A name is new only once, and the host limits their number, so a new tool never waits.
      if (!applied) this.#apply(name, tool);
      else if (applied.text === textOf(tool)) this.#waiting.delete(name);
      else this.#waiting.set(name, tool);
    }
    this.#applyWaiting();
  }

  #applyWaiting(): void {
    for (const [name, tool] of this.#waiting) {
      const extension = this.#ownerOf(name, tool);
      const began = performance.now();
      const paidAt = Math.max(this.#paidAt.get(extension) ?? 0, began);
      if (paidAt - began > BURST_MS / SHARE) continue;
      this.#waiting.delete(name);
      this.#apply(name, tool);
      this.#paidAt.set(extension, paidAt + (performance.now() - began) / SHARE);
    }
    if (this.#waiting.size === 0) return;
    this.#catchUp ??= setTimeout(() => {
      this.#catchUp = undefined;
      if (this.#binding.isActive) this.#applyWaiting();
    }, CATCH_UP_MS).unref();
  }

  #ownerOf(name: string, tool: RegisteredTool | undefined): string {
    return (tool ?? this.#applied.get(name))?.extension ?? "";
  }

  /** One that Pi cannot take must not keep any other from being registered. */
  #apply(name: string, tool: RegisteredTool | undefined): void {
    const { tools, link } = this.#binding;
    this.#applied.set(name, { extension: this.#ownerOf(name, tool), text: textOf(tool) });
    try {
      if (tool) tools.register(tool);
      else tools.hide(name);
    } catch (error) {
      link.reports.warn(messageOf(error));
      tools.hide(name);
    }
  }
}

function textOf(tool: RegisteredTool | undefined): string {
  return tool ? JSON.stringify(tool) : "";
}
