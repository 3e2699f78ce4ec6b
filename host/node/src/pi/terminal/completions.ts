// The editor's suggestions: a guest's for Pi, and Pi's for a guest.

import type { AutocompleteItem, AutocompleteProvider, AutocompleteSuggestions } from "@earendil-works/pi-tui";
import type { Fields, InputReport } from "../../types.ts";
import type { Client } from "./client.ts";
import type { Stage } from "./stage.ts";
import { View } from "./view.ts";

type Position = [lines: string[], line: number, column: number];
type Applied = ReturnType<AutocompleteProvider["applyCompletion"]>;

/** Long enough for a guest to ask a server. After it, the user gets Pi's own suggestions. */
const SUGGESTIONS_MS = 10_000;

export class Completions extends View {
  readonly #triggers: string[];
  #asked: { id: number; resolve(suggestions: unknown): void } | undefined;
  #lastId = 0;
  /** Pi applies a suggestion at once, so the guest says ahead what each would make of this text. */
  #offer: { position: string; applied: Map<string, unknown> } | undefined;

  constructor(stage: Stage, client: Client, id: number, triggers: string[]) {
    super(stage, client, id);
    this.#triggers = triggers;
  }

  /** Pi cannot remove a provider, so one that has closed passes everything on. */
  mount(): void {
    this.stage.ui.addAutocompleteProvider((current) => {
      this.completions = current;
      if (!this.isOpen) return current;
      return {
        triggerCharacters: [...(current.triggerCharacters ?? []), ...this.#triggers],
        getSuggestions: async (lines, line, column, options) => {
          const own = await this.#ask([lines, line, column], options);
          return own === undefined ? current.getSuggestions(lines, line, column, options) : own;
        },
        applyCompletion: (lines, line, column, item, prefix) =>
          this.#applied([lines, line, column], item) ??
          current.applyCompletion(lines, line, column, item, prefix),
        shouldTriggerFileCompletion: (...position) =>
          current.shouldTriggerFileCompletion?.(...position) ?? true,
      };
    });
  }

  protected unmount(): void {
    this.#asked?.resolve(undefined);
  }

  hear(report: InputReport): void {
    if (report.type === "suggestions" && report.id === this.#asked?.id)
      this.#asked.resolve(report.suggestions);
  }

  async #ask(
    position: Position,
    { signal, force }: { signal: AbortSignal; force?: boolean },
  ): Promise<AutocompleteSuggestions | null | undefined> {
    if (!this.isOpen) return undefined;
    const [lines, line, column] = position;
    const { promise, resolve } = Promise.withResolvers<unknown>();
    const id = ++this.#lastId;
    const key = JSON.stringify(position);
    this.#asked = { id, resolve };
    this.client.send({ type: "suggest", view: this.id, id, draft: { lines, line, column, force } });
    const timer = setTimeout(resolve, SUGGESTIONS_MS).unref();
    signal.addEventListener("abort", () => resolve(null), { once: true });
    const answer = (await promise.finally(() => clearTimeout(timer))) as Fields | null | undefined;
    if (!answer) return answer;
    const given: Fields[] = Array.isArray(answer.items) ? answer.items.filter(Boolean) : [];
    this.#offer = {
      position: key,
      applied: new Map(given.map(({ value, applied }) => [text(value), applied])),
    };
    return { items: given.map(itemOf), prefix: text(answer.prefix) };
  }

  #applied(position: Position, { value }: AutocompleteItem): Applied | undefined {
    const applied = this.#offer?.position === JSON.stringify(position) && this.#offer.applied.get(value);
    if (!applied) return undefined;
    const [lines, cursorLine, cursorCol] = positionOf(applied);
    return { lines, cursorLine, cursorCol };
  }
}

export function suggest(
  provider: AutocompleteProvider,
  draft: unknown,
  signal: AbortSignal,
): Promise<unknown> {
  return provider.getSuggestions(...positionOf(draft), {
    signal,
    force: (draft as Fields | null)?.force === true,
  });
}

export function complete(provider: AutocompleteProvider, draft: unknown): unknown {
  const { item, prefix } = (draft ?? {}) as Fields;
  if (!item) return provider.shouldTriggerFileCompletion?.(...positionOf(draft)) ?? true;
  const applied = provider.applyCompletion(...positionOf(draft), itemOf(item as Fields), text(prefix));
  return { lines: applied.lines, line: applied.cursorLine, column: applied.cursorCol };
}

/** One line. Pi trusts what it is given, and would throw over anything else while it draws. */
function text(value: unknown): string {
  return typeof value === "string" ? value.replaceAll("\n", " ") : "";
}

function itemOf({ value, label, description }: Fields): AutocompleteItem {
  return { value: text(value), label: text(label ?? value), description: text(description) || undefined };
}

function positionOf(draft: unknown): Position {
  const { lines: given, line, column } = (draft ?? {}) as Fields;
  const lines = Array.isArray(given) && given.length > 0 ? given.map(text) : [""];
  const within = (value: unknown, most: number): number =>
    Number.isInteger(value) ? Math.max(0, Math.min(value as number, most)) : 0;
  const index = within(line, lines.length - 1);
  return [lines, index, within(column, lines[index].length)];
}
