// The engine knows only UTC. The host says what a zone's offset is at a given moment.

import { getTimeZone, type TimeZone } from "carrel:extension/environment@1.0.0";
import { call, isRefusal } from "../../runtime/index.ts";
import { ownValue } from "./environment.ts";

/** Clocks change on a quarter hour, so one answer holds for this long. */
const STEP_MS = 15 * 60 * 1000;
const MOST_REMEMBERED = 256;

const answers = new Map<string, TimeZone>();
let lastOwn: TimeZone = { name: "UTC", offsetSeconds: 0, abbreviation: "UTC" };

function ask(step: number, name: string | undefined): TimeZone {
  try {
    const zone = call(getTimeZone, name === undefined ? null : String(name), BigInt((step * STEP_MS) / 1000));
    if (name === undefined) lastOwn = zone;
    return zone;
  } catch (error) {
    if (isRefusal(error, "invalid")) throw new RangeError(`Invalid time zone specified: ${name}`);
    // A date's methods cannot fail, even in a command that has outlived its session.
    if (name === undefined && isRefusal(error, "stale", "denied")) return lastOwn;
    throw error;
  }
}

/** The zone called `name`, or else the one that the extension put in `TZ`, or the session's, at a valid time in milliseconds. */
export function zoneAt(time: number, name: string | undefined = ownValue("TZ") || undefined): TimeZone {
  const step = Math.floor(time / STEP_MS);
  const key = `${step} ${name}`;
  const zone = answers.get(key) ?? ask(step, name);
  if (answers.size >= MOST_REMEMBERED) answers.clear();
  answers.set(key, zone);
  return zone;
}

/** For example `GMT+0530`, with `separator` between the hours and the minutes. */
export function gmtOffset(seconds: number, separator: string): string {
  const clock = new Date(Math.abs(seconds) * 1000).toISOString().slice(11, 16);
  return `GMT${seconds < 0 ? "-" : "+"}${clock.replace(":", separator)}`;
}
