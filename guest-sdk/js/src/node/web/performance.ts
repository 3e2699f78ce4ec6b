import { now } from "../support/clock.ts";

interface Entry {
  name: string;
  entryType: "mark" | "measure";
  startTime: number;
  duration: number;
  detail: unknown;
}

type Moment = string | number;

let entries: Entry[] = [];
let origin: number | undefined;

function timeOf(moment: Moment): number {
  if (typeof moment === "number") return moment;
  const mark = entries.findLast(({ name, entryType }) => name === moment && entryType === "mark");
  if (!mark) throw new DOMException(`The "${moment}" performance mark has not been set`, "SyntaxError");
  return mark.startTime;
}

function record(entry: Entry): Entry {
  entries.push(entry);
  return entry;
}

function clear(type: Entry["entryType"], name?: string): void {
  entries = entries.filter(
    (entry) => entry.entryType !== type || (name !== undefined && entry.name !== name),
  );
}

export const performance = {
  now,
  get timeOrigin(): number {
    origin ??= Date.now() - now();
    return origin;
  },
  mark(name: string, { startTime = now(), detail = null }: Partial<Entry> = {}): Entry {
    return record({ name, entryType: "mark", startTime, duration: 0, detail });
  },
  measure(
    name: string,
    from: Moment | { start?: Moment; end?: Moment; detail?: unknown } = 0,
    to?: Moment,
  ): Entry {
    const { start = 0, end = to ?? now(), detail = null } = typeof from === "object" ? from : { start: from };
    const startTime = timeOf(start);
    return record({ name, entryType: "measure", startTime, duration: timeOf(end) - startTime, detail });
  },
  getEntries: (): Entry[] => [...entries],
  getEntriesByName: (name: string): Entry[] => entries.filter((entry) => entry.name === name),
  getEntriesByType: (type: string): Entry[] => entries.filter((entry) => entry.entryType === type),
  clearMarks: (name?: string): void => clear("mark", name),
  clearMeasures: (name?: string): void => clear("measure", name),
};
