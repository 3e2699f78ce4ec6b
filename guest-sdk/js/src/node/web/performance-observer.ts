import { requireFunction } from "../support/errors.ts";
import { tag } from "../support/globals.ts";
import { notAvailable } from "../support/missing.ts";
import { setImmediate } from "../support/timers.ts";
import { observers, type PerformanceEntry, performance, select } from "./performance.ts";

const TYPES = Object.freeze(["mark", "measure"]);

export class PerformanceObserver {
  static readonly supportedEntryTypes: readonly string[] = TYPES;
  readonly #callback: (...args: unknown[]) => unknown;
  #types: string[] = [];
  #waiting: PerformanceEntry[] = [];

  constructor(callback: unknown) {
    this.#callback = requireFunction("callback", callback);
  }

  readonly #hear = (entry: PerformanceEntry): void => {
    if (this.#types.includes(entry.entryType) && this.#waiting.push(entry) === 1)
      setImmediate(() => this.#tell());
  };

  #tell(): void {
    const entries = this.takeRecords();
    const list = {
      getEntries: () => select(entries),
      getEntriesByName: (name: string, type?: string) => select(entries, name, type),
      getEntriesByType: (type: string) => select(entries, undefined, type),
    };
    if (entries.length > 0) this.#callback(list, this);
  }

  observe({
    entryTypes,
    type,
    buffered,
  }: {
    entryTypes?: string[];
    type?: string;
    buffered?: boolean;
  } = {}): void {
    if (!entryTypes === !type) throw new TypeError("Either options.entryTypes or options.type must be given");
    const types = entryTypes ?? [...this.#types, type as string];
    const other = types.find((each) => !TYPES.includes(each));
    if (other) throw notAvailable(`Observing entries of type ${other}`);
    this.#types = types;
    observers.add(this.#hear);
    if (type && buffered) for (const entry of performance.getEntriesByType(type)) this.#hear(entry);
  }

  takeRecords(): PerformanceEntry[] {
    return this.#waiting.splice(0);
  }

  disconnect(): void {
    observers.delete(this.#hear);
    this.#types = [];
    this.#waiting = [];
  }
}

tag({ PerformanceObserver });
