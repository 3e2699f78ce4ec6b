// The global `performance`. Observers, which few use, are in `performance-observer.ts`.

import { now } from "../support/clock.ts";
import { coded, missingArguments, requireNumber } from "../support/errors.ts";
import { tag } from "../support/globals.ts";
import { missingMembers } from "../support/missing.ts";

type Moment = string | number;
type Span = { start?: Moment; end?: Moment; duration?: number; detail?: unknown };

export class PerformanceEntry {
  readonly name: string;
  readonly entryType: string;
  readonly startTime: number;
  readonly duration: number;
  readonly detail: unknown;

  constructor(name: string, entryType: string, startTime: number, duration: number, detail: unknown = null) {
    this.name = `${name}`;
    this.entryType = entryType;
    this.startTime = startTime;
    this.duration = duration;
    this.detail = detail;
  }

  toJSON(): object {
    return { ...this };
  }
}

function requireTime(name: string, time: unknown): number {
  if (requireNumber(name, time) < 0)
    throw coded(TypeError, "ERR_PERFORMANCE_INVALID_TIMESTAMP", `${time} is not a valid timestamp`);
  return time as number;
}

export class PerformanceMark extends PerformanceEntry {
  constructor(name: string, options?: { startTime?: number; detail?: unknown }) {
    super(name, "mark", requireTime("startTime", options?.startTime ?? now()), 0, options?.detail);
  }
}

export class PerformanceMeasure extends PerformanceEntry {}

let entries: PerformanceEntry[] = [];
let origin: number | undefined;

/** Each is told of every new entry. */
export const observers: Set<(entry: PerformanceEntry) => void> = new Set();

function timeOf(moment: Moment): number {
  if (typeof moment === "number") return requireTime("moment", moment);
  const mark = entries.findLast(({ name, entryType }) => name === `${moment}` && entryType === "mark");
  if (!mark) throw new DOMException(`The "${moment}" performance mark has not been set`, "SyntaxError");
  return mark.startTime;
}

function record(entry: PerformanceEntry): PerformanceEntry {
  entries.push(entry);
  for (const tell of observers) tell(entry);
  return entry;
}

function clear(type: string, name?: string): void {
  entries = entries.filter(
    (entry) => entry.entryType !== type || (name !== undefined && entry.name !== `${name}`),
  );
}

/** In the order that they began. */
export function select(from: PerformanceEntry[], name?: string, type?: string): PerformanceEntry[] {
  return from
    .filter((entry) => entry.name === (name ?? entry.name) && entry.entryType === (type ?? entry.entryType))
    .sort((first, second) => first.startTime - second.startTime);
}

function measure(name: string, from?: Moment | Span | null, to?: Moment): PerformanceEntry {
  if (name === undefined) throw missingArguments("name");
  const {
    start,
    end = to,
    duration,
    detail,
  }: Span = typeof from === "object" ? (from ?? {}) : { start: from };
  if (start !== undefined && end !== undefined && duration !== undefined) {
    const message = "Must not have options.start, options.end, and options.duration specified";
    throw coded(TypeError, "ERR_PERFORMANCE_MEASURE_INVALID_OPTIONS", message);
  }
  const isFromStart = start !== undefined && duration !== undefined;
  const endTime = end !== undefined ? timeOf(end) : isFromStart ? timeOf(start) + timeOf(duration) : now();
  const startTime =
    start !== undefined ? timeOf(start) : duration === undefined ? 0 : endTime - timeOf(duration);
  return record(new PerformanceMeasure(name, "measure", startTime, endTime - startTime, detail));
}

export const performance = {
  now,
  get timeOrigin(): number {
    origin ??= Date.now() - now();
    return origin;
  },
  mark: (...args: ConstructorParameters<typeof PerformanceMark>): PerformanceEntry =>
    record(new PerformanceMark(...args)),
  measure,
  getEntries: (): PerformanceEntry[] => select(entries),
  getEntriesByName: (name: string, type?: string): PerformanceEntry[] => select(entries, `${name}`, type),
  getEntriesByType: (type: string): PerformanceEntry[] => select(entries, undefined, `${type}`),
  clearMarks: (name?: string): void => clear("mark", name),
  clearMeasures: (name?: string): void => clear("measure", name),
  toJSON: (): object => ({ timeOrigin: performance.timeOrigin }),
  ...missingMembers("performance", "eventLoopUtilization timerify"),
};

tag({ PerformanceEntry, PerformanceMark, PerformanceMeasure });
