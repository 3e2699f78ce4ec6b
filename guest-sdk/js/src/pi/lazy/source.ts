// Where a lazy value is read from, and how much of what was read is kept.

import * as values from "carrel:extension/values@1.0.0";
import { fromImport } from "../../runtime/errors.ts";
import { ownContext } from "../../runtime/instance.ts";
import { fromHost, parse, toHost } from "../json.ts";

/** Says which members were left out, and what each is. `values.outline` in the WIT has the letters. */
export type Kinds = string | Record<string, string>;
export type Members = Record<string, unknown>;
export type Outline = [members: Members, kinds: Kinds];

/** About how many bytes of what can be read again are kept: a sixteenth of the default `memory`. */
const KEPT_SIZE = 8 * 1024 * 1024;
/** About what a lazy value takes before anything is read. */
const VALUE_SIZE = 400;
/** A string this long is looked for among those that were read, before it is sent to the host. */
export const LONG_TEXT = 1024;
/** A payload that weighs this much is released at once. Lighter ones wait to be released together. */
const HEAVY = 256 * 1024;
const RELEASED_TOGETHER = 16;
/** The engine collects cycles by the size of its heap, so a payload adds this part of its weight to that. */
const BALLAST_SHARE = 64;

export interface Droppable {
  /** Forgets what can be read again. */
  drop(): void;
}

/** Keeps what was read last. */
export class Cache {
  #kept: Droppable[] = [];
  #held: object[] = [];
  #size = 0;

  /** Call it before storing what was read, since it may drop that too. */
  keep(item: Droppable, size: number): void {
    if (this.#size + size > KEPT_SIZE) this.clear();
    this.#kept.push(item);
    this.#size += size;
  }

  /** Keeps a value the same object for a while, even if the extension has it only in a `WeakSet`. */
  hold(value: object): void {
    if (this.#size > KEPT_SIZE) this.clear();
    this.#held.push(value);
    this.#size += VALUE_SIZE;
  }

  clear(): void {
    const kept = this.#kept;
    for (let index = 0; index < kept.length; index++) kept[index].drop();
    kept.length = 0;
    this.#held.length = 0;
    this.#size = 0;
  }
}

/** A payload or a history in the host. Every value from it holds this. */
export interface Source {
  cache: Cache;
  /** For a payload, the place of each long string that was read, by its `fingerprint`. */
  texts?: Map<string, string>;
  ballast?: ArrayBuffer;
  /** Hears of the place of each value that is edited. */
  edited?: (place: string) => void;
  /** For a copy, the source of its original. */
  original?: Source;
}

export const payloadCache = new Cache();

let unused: string[] = [];
let registry: FinalizationRegistry<{ place: string; weight: number }> | undefined;

/** The host keeps the payload for as long as the extension holds anything from it. */
export function payloadSource(place: string, weight: number): Source {
  const source: Source = { cache: payloadCache, texts: new Map() };
  if (weight >= HEAVY) source.ballast = new ArrayBuffer(Math.ceil(weight / BALLAST_SHARE));
  registry ??= new FinalizationRegistry(release);
  registry.register(source, { place, weight });
  return source;
}

function release({ place, weight }: { place: string; weight: number }): void {
  unused.push(place);
  if (weight < HEAVY && unused.length < RELEASED_TOGETHER) return;
  const places = unused;
  unused = [];
  for (const each of places) ask(values.release, each);
}

/** Places are well formed, so this skips the general call's check of each argument. */
function ask<Result>(
  read: (ctx: ReturnType<typeof ownContext>, place: string) => Result,
  place: string,
): Result {
  try {
    return read(ownContext(), place);
  } catch (thrown) {
    throw fromImport(thrown);
  }
}

export function readText(place: string, source?: Source): string {
  const text = fromHost(ask(values.readText, place) as string);
  if (text.length >= LONG_TEXT) source?.texts?.set(fingerprint(text), place);
  return text;
}

/** With its length, which says about what it takes in memory. */
export function readOutline(place: string, column?: string): [Outline, number] {
  const read: typeof values.outline =
    column === undefined ? values.outline : (ctx, list) => values.column(ctx, list, toHost(column));
  const json = ask(read, place) as string;
  return [parse(json), json.length];
}

/** Most keys come again and again. */
const steps = new Map<string, string>();
const MOST_STEPS = 256;

export function placeOf(base: string, key: string | number): string {
  if (typeof key === "number") return `${base}/${key}`;
  let step = steps.get(key);
  if (step === undefined) {
    step = `/${toHost(key).replaceAll("~", "~0").replaceAll("/", "~1")}`;
    if (steps.size < MOST_STEPS) steps.set(key, step);
  }
  return base + step;
}

/** Strings that differ may have the same one. */
export function fingerprint(text: string): string {
  const middle = text.length >> 1;
  return `${text.length}${text.slice(0, 16)}${text.slice(middle, middle + 16)}${text.slice(-16)}`;
}
