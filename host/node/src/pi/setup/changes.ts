// Edits of Pi's settings that can be taken back, whatever the user has changed there since.

import { isDeepStrictEqual } from "node:util";

type Entry = string | { source: string; extensions?: string[] };

export interface Settings {
  packages?: Entry[];
  extensions?: Entry[];
}

/** An entry that was added, removed or replaced. */
export interface Change {
  list: keyof Settings;
  index: number;
  before?: Entry | undefined;
  after?: Entry | undefined;
}

export function sourceOf(entry: Entry): string {
  return typeof entry === "string" ? entry : entry.source;
}

export function parse(text: string | undefined): Settings {
  return JSON.parse(text?.trim() || "{}");
}

export class Editor {
  readonly settings: Settings;
  readonly changes: Change[] = [];

  constructor(settings: Settings) {
    this.settings = settings;
  }

  add(list: keyof Settings, entry: string): void {
    const entries = this.settings[list] ?? [];
    if (entries.includes(entry)) return;
    this.changes.push({ list, index: entries.length, after: entry });
    this.settings[list] = [...entries, entry];
  }

  /** Keeps a package's code from loading, and leaves its skills, prompts and themes. */
  silence(source: string): void {
    this.#replace(source, (entry) => ({
      ...(typeof entry === "string" ? { source } : entry),
      extensions: [],
    }));
  }

  remove(source: string): void {
    this.#replace(source, () => undefined);
  }

  #replace(source: string, make: (entry: Entry) => Entry | undefined): void {
    const entries = this.settings.packages ?? [];
    const index = entries.findIndex((entry) => sourceOf(entry) === source);
    if (index < 0) return;
    const before = entries[index];
    const after = make(before);
    this.changes.push({ list: "packages", index, before, after });
    entries.splice(index, 1, ...(after ? [after] : []));
  }
}

/** A change that was never made, or that the user has taken back, is passed over. */
export function takeBack(settings: Settings, changes: Change[]): void {
  for (const { list, index, before, after } of changes.toReversed()) {
    const entries = settings[list] ?? [];
    const source = sourceOf((after ?? before) as Entry);
    const at = entries.findIndex((entry) => sourceOf(entry) === source);
    const now = entries[at];
    if (at < 0) {
      if (before && !after) settings[list] = entries.toSpliced(index, 0, before);
    } else if (!before) {
      entries.splice(at, 1);
    } else if (isDeepStrictEqual(now, after)) {
      entries[at] = before;
    } else if (after && typeof now !== "string" && now.extensions?.length === 0) {
      now.extensions = typeof before === "string" ? undefined : before.extensions;
    }
  }
}
