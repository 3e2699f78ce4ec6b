// Records what subagents use in the user's session, once.

import type { AssistantMessage, Usage } from "@earendil-works/pi-ai";
import type { Binding } from "../binding.ts";
import type { Link } from "../link.ts";

/** `from` less `taken`, field by field, and never below nothing. */
function less<Amounts extends object>(from: Amounts, taken: Amounts): Amounts {
  const fields = Object.entries(from).map(([name, value]) => {
    const other = Reflect.get(taken, name) as never;
    if (typeof value === "number") return [name, Math.max(value - (other ?? 0), 0)];
    return [name, value && typeof value === "object" ? less(value, other ?? {}) : value];
  });
  return Object.fromEntries(fields);
}

export class UsageRecords {
  readonly #link: Link;
  /** For each extension, what is recorded and no result of its tools has claimed. */
  readonly #unclaimed = new Map<string, Usage[]>();
  #watched: Binding | undefined;

  constructor(link: Link) {
    this.#link = link;
  }

  record(extension: string, { provider, model, usage }: AssistantMessage): void {
    const binding = this.#link.binding as Binding;
    if (binding.isStale || !(usage.totalTokens > 0)) return;
    binding.pi.appendUsage({ kind: "subagent", provider, model, usage, note: extension });
    if (this.#watched !== binding) this.#watch(binding);
    this.#unclaimed.set(extension, [...(this.#unclaimed.get(extension) ?? []), usage]);
  }

  /** A tool may give its subagents' usage as its own, which Pi would add to the totals again. */
  #watch(binding: Binding): void {
    this.#watched = binding;
    this.#unclaimed.clear();
    binding.pi.on("agent_settled", () => this.#unclaimed.clear());
    binding.pi.on("tool_result", ({ toolName, usage }) => {
      const tool = this.#link.session?.registrations.tools.find(({ name }) => name === toolName);
      const records = tool && this.#unclaimed.get(tool.extension);
      if (!usage || !records) return undefined;
      let claimed = usage;
      for (const [index, record] of records.entries()) {
        records[index] = less(record, claimed);
        claimed = less(claimed, record);
      }
      return { usage: claimed };
    });
  }
}
