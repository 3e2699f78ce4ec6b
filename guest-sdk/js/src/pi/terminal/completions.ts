// The editor's suggestions: Pi's for the extension, and the extension's for Pi.

import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem, AutocompleteProvider } from "@earendil-works/pi-tui";
import { call, type Draft, sdk, type ViewEvent } from "./host.ts";
import { View } from "./view.ts";

type Applied = ReturnType<AutocompleteProvider["applyCompletion"]>;

/** Results of Pi's `applyCompletion` that nobody has looked at, so that Pi has not been asked. */
const unread = new WeakMap<object, string>();

/** Pi's own provider, as `view` may consult it. */
export function providerFor(view: View, triggerCharacters?: string[]): AutocompleteProvider {
  const complete = (draft: string): unknown => sdk.parse(call(sdk.terminal.complete, view.id, draft));
  return {
    triggerCharacters,
    async getSuggestions(lines, line, column, { signal, force }) {
      const draft = JSON.stringify({ lines, line, column, force });
      try {
        return sdk.parse(
          await sdk.wait(sdk.terminal.suggest, { context: sdk.ownContext(), signal }, view.id, draft),
        );
      } catch (error) {
        if (sdk.isRefusal(error, "cancelled", "stale")) return null;
        throw error;
      }
    },
    applyCompletion(lines, line, column, item, prefix) {
      const draft = JSON.stringify({ lines, line, column, item, prefix });
      const applied = {} as Applied;
      const read = (): Applied => {
        if (!unread.delete(applied)) return applied;
        const answer = (complete(draft) as Draft | null) ?? { lines, line, column };
        for (const field of ["lines", "cursorLine", "cursorCol"]) Reflect.deleteProperty(applied, field);
        return Object.assign(applied, {
          lines: answer.lines,
          cursorLine: answer.line,
          cursorCol: answer.column,
        });
      };
      for (const field of ["lines", "cursorLine", "cursorCol"] as const) {
        const set = (value: unknown): void => void Object.assign(read(), { [field]: value });
        Object.defineProperty(applied, field, {
          get: () => read()[field],
          set,
          enumerable: true,
          configurable: true,
        });
      }
      unread.set(applied, draft);
      return applied;
    },
    shouldTriggerFileCompletion: (lines, line, column) =>
      complete(JSON.stringify({ lines, line, column })) === true,
  };
}

class Completions extends View {
  readonly #provider: AutocompleteProvider;
  #running: AbortController | undefined;

  constructor(wrap: (current: AutocompleteProvider) => AutocompleteProvider) {
    super();
    this.#provider = wrap(providerFor(this));
    const triggers = (this.#provider.triggerCharacters ?? []).filter((each) => [...each].length === 1);
    this.openInput({ type: "completions", triggers });
  }

  hear(event: ViewEvent): void {
    super.hear(event);
    if (event.type !== "suggest") return;
    this.#running?.abort();
    this.#running = new AbortController();
    const { signal } = this.#running;
    this.#suggest(event.draft, signal)
      .catch((error) => {
        if (!signal.aborted) sdk.reportError(error);
        return null;
      })
      .then((suggestions) => this.report({ type: "suggestions", id: event.id, suggestions }));
  }

  async #suggest({ lines, line, column, force }: Draft, signal: AbortSignal): Promise<object | null> {
    const found = await this.#provider.getSuggestions(lines, line, column, { signal, force });
    if (!found || signal.aborted) return null;
    const { prefix } = found;
    // Pi applies a suggestion at once, so each is applied here ahead, unless that is left to Pi anyway.
    const appliedOf = (item: AutocompleteItem): Draft | undefined => {
      const applied = this.#provider.applyCompletion([...lines], line, column, item, prefix);
      if (unread.get(applied) === JSON.stringify({ lines, line, column, item, prefix })) return undefined;
      return { lines: applied.lines, line: applied.cursorLine, column: applied.cursorCol };
    };
    return { prefix, items: found.items.map((item) => ({ ...item, applied: appliedOf(item) })) };
  }
}

export const addCompletions: ExtensionUIContext["addAutocompleteProvider"] = (wrap) =>
  void new Completions(wrap);
