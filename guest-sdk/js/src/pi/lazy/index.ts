// Payloads and entries that are read as they are touched.

import type { Listing } from "carrel:extension/history@1.0.0";
import { copies } from "../../runtime/copies.ts";
import { reportUnsupported } from "../../runtime/unsupported.ts";
import { parse, stringifyOptional } from "../json.ts";
import { stringifyAnswer } from "./answer.ts";
import { Columns } from "./columns.ts";
import { Cache, type Outline, payloadCache, payloadSource } from "./source.ts";
import { Lazy, lazies } from "./value.ts";

/** A smaller payload is parsed whole sooner than its first field could be fetched. */
export const WHOLE_BELOW = 2048;

let hasLazyValues = false;

export function parsePayload<Payload>(json: string): Payload {
  const payload = parse<Payload | [string, number, Outline]>(json);
  if (!Array.isArray(payload)) return payload;
  hasLazyValues = true;
  const lazy = new Lazy(payloadSource(payload[0], payload[1]), payload[0]);
  lazy.adopt(payload[2]);
  return lazy.proxy(false) as Payload;
}

/** Writes a handler's answer. */
export function encodeAnswer(answer: unknown, payload: object): string | null {
  if (answer === undefined || !hasLazyValues) return stringifyOptional(answer);
  return stringifyAnswer(answer, lazies.get(payload)?.source) ?? null;
}

/** Drops what handlers have read, so that the host can forget the payloads that nobody holds. */
export function dropPayloads(): void {
  if (hasLazyValues) payloadCache.clear();
}

/** What `hasChanged` needs. A lazy value knows by itself. */
export function snapshotOf(value: unknown): string | undefined {
  return hasLazyValues && lazies.has(value as object) ? undefined : JSON.stringify(value);
}

export function hasChanged(value: unknown, snapshot: string | undefined): boolean {
  if (snapshot !== undefined) return JSON.stringify(value) !== snapshot;
  return lazies.get(value as object)?.isChanged === true;
}

/** The entries of one session. As in Pi, each is the same object whenever it is asked for. */
export class Entries<Entry> {
  readonly #entries: Entry[] = [];
  #prototype: Lazy | undefined;

  of({ entries: place, runs }: Listing): Entry[] {
    hasLazyValues = true;
    this.#prototype ??= entryPrototype(place);
    const prototype = this.#prototype;
    const slices = runs.map(({ start, end }) => {
      prototype.fill(this.#entries, end);
      return this.#entries.slice(start, end);
    });
    return slices.length === 1 ? slices[0] : (slices.flat() as Entry[]);
  }
}

/** What of an entry the model reads. Extensions often edit the state that they find beside that. */
const SHOWN_TO_MODEL = /^[^/]+\/\d+\/(?:summary|(?:message\/)?content)$/;

function reportLostEdit(place: string): void {
  if (!SHOWN_TO_MODEL.test(place)) return;
  reportUnsupported("editing the content of an entry has no effect on the session: use the `context` event");
}

function entryPrototype(place: string): Lazy {
  const cache = new Cache();
  const prototype = new Lazy({ cache, edited: reportLostEdit }, place);
  prototype.shelf = new Columns(place, cache);
  return prototype;
}

copies.atOnce = (value) => {
  const lazy = lazies.get(value as object);
  if (lazy === undefined || lazy.isChanged) return undefined;
  const original = lazy.source.original ?? lazy.source;
  return new Lazy({ cache: original.cache, texts: original.texts, original }, lazy.base, lazy.key).proxy(
    lazy.isList === true,
    lazy.shelf,
  );
};
