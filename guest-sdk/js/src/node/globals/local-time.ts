// Gives Date the session's time zone. The engine's local time is UTC, so each local method is the
// engine's own, applied to a date that has been moved by the offset.

import { provide } from "../support/globals.ts";
import { gmtOffset, zoneAt } from "../support/time-zone.ts";

type Method = (this: Date, ...args: unknown[]) => unknown;

const Native = Date;
const DAY_MS = 24 * 60 * 60 * 1000;
const NAMES_ITS_ZONE = /\dz\b|\b(z|gmt|utc?|[cemp][sd]t)\b|:\d\d(\.\d+)?\s*[+-]\d|\s[+-]\d{4}\b/i;
/** The standard takes a bare ISO date as UTC, and every other form as local. */
const ISO_DATE = /^([+-]\d\d)?\d{4}(-\d\d){0,2}$/;

const offsetAt = (time: number): number => (Number.isNaN(time) ? time : zoneAt(time).offsetSeconds * 1000);

/** When the clocks show `reading`. One that a change repeats or skips takes the earlier offset. */
function timeOf(reading: number): number {
  const offsets = [offsetAt(reading - DAY_MS), offsetAt(reading + DAY_MS)];
  return reading - (offsets.find((offset) => offsetAt(reading - offset) === offset) ?? offsets[0]);
}

function moved(date: Date): Date {
  const time = Native.prototype.getTime.call(date);
  return new Native(time + offsetAt(time));
}

function parse(value: unknown): number {
  const text = String(value);
  const time = Native.parse(text);
  return NAMES_ITS_ZONE.test(text) || ISO_DATE.test(text) ? time : timeOf(time);
}

function reader(engine: Method): Method {
  return function () {
    return engine.call(moved(this));
  };
}

function writer(engine: Method): Method {
  return function (...args) {
    return this.setTime(timeOf(engine.apply(moved(this), args) as number));
  };
}

function describer(engine: Method): Method {
  return function () {
    const text = engine.call(moved(this)) as string;
    return text.replace(/GMT.*/, () => {
      const { offsetSeconds, abbreviation } = zoneAt(this.getTime());
      return `${gmtOffset(offsetSeconds, "")} (${abbreviation === "UTC" ? "Coordinated Universal Time" : abbreviation})`;
    });
  };
}

function replaced(names: string[], wrap: (engine: Method) => Method): Record<string, Method> {
  return Object.fromEntries(names.map((name) => [name, wrap(Reflect.get(Native.prototype, name))]));
}

function argumentsInUtc(args: unknown[]): unknown[] {
  if (args.length > 1) return [timeOf(Reflect.apply(Native.UTC, Native, args))];
  return typeof args[0] === "string" ? [parse(args[0])] : args;
}

const LocalDate: DateConstructor = new Proxy(Native, {
  apply: () => new Native().toString(),
  construct: (target, args, subclass) => Reflect.construct(target, argumentsInUtc(args), subclass),
  get: (target, name) => (name === "parse" ? parse : Reflect.get(target, name)),
});

const FIELDS = ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds"];

provide(
  {
    ...replaced(
      [...FIELDS, "Day"].map((field) => `get${field}`),
      reader,
    ),
    ...replaced(
      FIELDS.map((field) => `set${field}`),
      writer,
    ),
    ...replaced(["toString", "toDateString", "toTimeString"], describer),
    getTimezoneOffset(this: Date): number {
      return 0 - offsetAt(this.getTime()) / 60_000;
    },
  },
  Native.prototype,
);
Native.prototype.constructor = LocalDate;
provide({ Date: LocalDate });
