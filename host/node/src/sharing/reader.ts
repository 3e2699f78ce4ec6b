// Turns a value into parts, and finds those that have been sent before.

import { CarrelError } from "../error.ts";
import { forgetMatches, isPart, type Member, matches, Part } from "./part.ts";

/** What is shorter than this as JSON gets no name. Most messages are longer. */
const WORTH_A_NAME = 160;
/** A longer list is sent as what it adds to the last one in its place. */
const LONGEST_WHOLE_LIST = 32;
/** Nothing deeper gets a name, since the server bounds how deeply values refer to each other. */
const DEEPEST_NAME = 64;
/** What the server counts for each name, and for each item of a list. */
const NAME_SIZE = 128;
const ITEM_SIZE = 32;

/** In bytes. A message to the server may have 64 MiB, and this leaves room for the rest of one. */
export const LONGEST_DEFINITION = 56 * 1024 * 1024;

export class TooLarge extends Error {}

export class Reader {
  readonly #marker: string;
  /** Long strings by their text, and other parts by their definitions. */
  readonly #strings = new Map<string, Part>();
  readonly #containers = new Map<string, Part>();
  #lastName = 0;
  #made: Part[] = [];
  /** The last string that was found to have grown, during this reading. */
  #grown: Part | undefined;
  #room = 0;

  constructor(marker: string) {
    this.#marker = marker;
  }

  /** `last` is what was sent for the same purpose before. Throws `TooLarge` once new parts exceed `room`. */
  read(value: unknown, last: Member | undefined, room: number): Member {
    this.#room = room;
    try {
      return this.#member(value, last, 0) ?? null;
    } catch (error) {
      for (const part of this.#made) this.forget(part);
      throw error;
    } finally {
      this.#made = [];
      this.#grown = undefined;
      forgetMatches();
    }
  }

  forget(part: Part): void {
    if (part.text === undefined) this.#containers.delete(part.definition);
    else if (part.definition !== "") this.#strings.delete(part.text);
  }

  /** A name for what is no part, such as a piece of one. */
  newName(): number {
    return ++this.#lastName;
  }

  /** Undefined for what JSON leaves out. */
  #member(value: unknown, last: Member | undefined, depth: number): Member | undefined {
    const known = isPart(last) ? last : undefined;
    if (typeof value === "string") {
      return value.length < WORTH_A_NAME || depth > DEEPEST_NAME ? value : this.#string(value, known);
    }
    if (value === null || value === undefined || typeof value === "boolean") return value;
    if (typeof value === "number") return Number.isFinite(value) ? value : null;
    if (typeof (value as { toJSON?: unknown }).toJSON !== "function") {
      if (Array.isArray(value)) return this.#list(value, known, depth);
      if (Object.getPrototypeOf(value) === Object.prototype) return this.#object(value, known, depth);
    }
    // JSON would have a member for each byte. Some providers' requests hold images in this way.
    if (value.constructor === Uint8Array)
      return this.#member(Buffer.from(value).toString("base64"), last, depth);
    const json: string | undefined = JSON.stringify(value);
    return json === undefined ? undefined : this.#member(JSON.parse(json), last, depth);
  }

  #string(text: string, last: Part | undefined): Part {
    const start = last?.text;
    if (start === text) return last as Part;
    const hasGrown = start !== undefined && text.slice(0, start.length) === start;
    // A stream's event holds its message twice.
    const found = hasGrown ? this.#grown?.text === text && this.#grown : this.#strings.get(text);
    if (found) return found;
    const part = this.#name(new Part(undefined, [], text), text.length);
    if (hasGrown) {
      part.start = last;
      part.isGrowing = true;
      this.#grown = part;
    } else {
      part.definition = text;
      this.#strings.set(text, part);
    }
    return part;
  }

  #object(value: object, last: Part | undefined, depth: number): Part {
    const keys: string[] = [];
    const members: Member[] = [];
    let isSame = last?.keys !== undefined;
    for (const key of Object.keys(value)) {
      const isNext = last?.keys?.[keys.length] === key;
      const known = isNext ? last?.members[keys.length] : undefined;
      const member = this.#member((value as Record<string, unknown>)[key], known, depth + 1);
      if (member === undefined) continue;
      isSame &&= isNext && member === known;
      keys.push(key);
      members.push(member);
    }
    if (isSame && keys.length === last?.members.length) return last;
    const pairs = members.map((member, index) => `${JSON.stringify(keys[index])}:${jsonOf(member)}`);
    return this.#container(new Part(keys, members), `{${pairs.join(",")}}`, depth);
  }

  #list(value: unknown[], last: Part | undefined, depth: number): Part {
    const isList = last !== undefined && last.keys === undefined && last.text === undefined;
    const known = isList ? last.members : [];
    const members: Member[] = [];
    let same = 0;
    for (let index = 0; index < value.length; index++) {
      const isKnown = index < known.length && matches(value[index], known[index]);
      members[index] = isKnown ? known[index] : (this.#member(value[index], known[index], depth + 1) ?? null);
      if (same === index && members[index] === known[index]) same++;
    }
    if (isList && same === value.length && same === known.length) return last;
    const part = new Part(undefined, members);
    const isAddition = same > LONGEST_WHOLE_LIST && last?.name;
    const items = members.slice(isAddition ? same : 0).map(jsonOf);
    if (!isAddition) return this.#container(part, `[${items.join(",")}]`, depth);
    part.definition = `[${[`"${this.#marker}${last.name}/0..${same}"`, ...items].join(",")}]`;
    return this.#name(part, part.definition.length + same * ITEM_SIZE);
  }

  #container(part: Part, json: string, depth: number): Part {
    part.isGrowing = part.members.length <= LONGEST_WHOLE_LIST && part.members.some(isGrowing);
    if (json.length < WORTH_A_NAME || depth > DEEPEST_NAME || part.isGrowing) {
      part.json = json;
      return part;
    }
    const found = this.#containers.get(json);
    if (found) return found;
    part.definition = json;
    this.#containers.set(json, part);
    return this.#name(part, json.length);
  }

  #name(part: Part, size: number): Part {
    part.name = this.newName();
    part.json = `"${this.#marker}${part.name}"`;
    part.size = size + NAME_SIZE;
    this.#made.push(part);
    this.#room -= part.size;
    if (this.#room < 0) throw new TooLarge();
    if (part.text === undefined && !fitsInAMessage(part.definition)) {
      throw new CarrelError(
        "invalid",
        `the short members of one list or object may have at most ${LONGEST_DEFINITION} bytes`,
      );
    }
    return part;
  }
}

function isGrowing(member: Member): boolean {
  return isPart(member) && member.isGrowing;
}

export function jsonOf(member: Member): string {
  return isPart(member) ? member.json : JSON.stringify(member);
}

/** A UTF-16 unit is at most three bytes. */
export function fitsInAMessage(json: string): boolean {
  return json.length * 3 <= LONGEST_DEFINITION || Buffer.byteLength(json) <= LONGEST_DEFINITION;
}
