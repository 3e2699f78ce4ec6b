// Writes a handler's answer with places for all that it hands back unchanged.

import { fingerprint, LONG_TEXT, placeOf, readText, type Source } from "./source.ts";
import { type Lazy, lazies } from "./value.ts";

/** A list in the making, in which neighbours from one list of the host's become one place. */
class Items {
  readonly #items: unknown[] = [];
  #base: string | undefined;
  #start = 0;
  #end = 0;

  addPlace(base: string, index: number): void {
    if (base !== this.#base || index !== this.#end) {
      this.finish();
      this.#base = base;
      this.#start = index;
    }
    this.#end = index + 1;
  }

  addValue(value: unknown): void {
    const lazy = lazies.get(value as object);
    if (lazy !== undefined && !lazy.isChanged && typeof lazy.key === "number")
      this.addPlace(lazy.base, lazy.key);
    else this.finish().push(value);
  }

  finish(): unknown[] {
    if (this.#base !== undefined) this.#items.push(`${this.#base}/${this.#start}..${this.#end}`);
    this.#base = undefined;
    return this.#items;
  }
}

function plainList(list: unknown[]): unknown[] {
  const items = new Items();
  for (let index = 0; index < list.length; index++) items.addValue(list[index]);
  return items.finish();
}

/** Only some of its items have changed, since a list that is edited itself has settled. */
function changedList(lazy: Lazy): unknown[] {
  const items = new Items();
  const place = lazy.place();
  const length = lazy.load().length as number;
  for (let index = 0; index < length; index++) {
    const pinned = lazy.pinned?.[index];
    if (pinned === undefined) items.addPlace(place, index);
    else items.addValue(pinned);
  }
  return items.finish();
}

function changedObject(lazy: Lazy): object {
  const members = lazy.load();
  const object = Object.create(null);
  for (const key of Object.keys(members)) {
    if (lazy.assigned?.has(key)) object[key] = members[key];
    else object[key] = lazy.pinned?.[key] ?? (lazy.kindOf(key) ? placeOf(lazy.place(), key) : members[key]);
  }
  return object;
}

/** A string that was copied out of the payload, as a spread does, need not be sent back. */
function placeOfText(text: string, source: Source | undefined): string | undefined {
  const place = source?.texts?.get(fingerprint(text));
  return place !== undefined && readText(place) === text ? place : undefined;
}

/** As `JSON.stringify`. `source` is the payload's, if that was lazy. */
export function stringifyAnswer(answer: unknown, source: Source | undefined): string | undefined {
  // A value gets the same stand-in each time, so that the engine notices a cycle.
  const standIns = new Map<object, object>();
  return JSON.stringify(answer, (_key, value: unknown) => {
    if (typeof value === "string") return (value.length >= LONG_TEXT && placeOfText(value, source)) || value;
    if (typeof value !== "object" || value === null) return value;
    const lazy = lazies.get(value);
    if (lazy !== undefined && !lazy.isChanged) return lazy.place();
    let standIn = standIns.get(value);
    if (standIn !== undefined) return standIn;
    if (lazy !== undefined && !lazy.isSettled)
      standIn = lazy.isList ? changedList(lazy) : changedObject(lazy);
    else if (Array.isArray(value)) standIn = plainList(value);
    else return value;
    standIns.set(value, standIn);
    return standIn;
  });
}
