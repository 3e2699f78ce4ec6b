// A private copy of something that was sent. It shows at once whether the agent's value is still the same,
// whatever the agent has done to its objects since. Strings cannot change, so they are not copied.

export type Member = Part | string | number | boolean | null;

/** A list, an object or a long string. */
export class Part {
  /** Only an object has these. */
  readonly keys: string[] | undefined;
  readonly members: Member[];
  /** Only a string has this. */
  readonly text: string | undefined;
  /** The server's name for it, or 0 if it is written out wherever it occurs. */
  name = 0;
  /** How a value that holds it writes it. */
  json = "";
  /** For a named list or object, its JSON. For a string that can be looked up, its text. */
  definition = "";
  /** For a string that has grown, the one that it starts with, until it has been sent. */
  start: Part | undefined = undefined;
  /** Whether it is, or holds, a string that has grown. It will not be sent again as it is. */
  isGrowing = false;
  /** About what it takes in the server. */
  size = 0;
  /** The object that it has been found to match, during one reading. */
  matched: object | undefined = undefined;
  /** How many parts and payloads that are still kept hold it. */
  holders = 0;

  constructor(keys: string[] | undefined, members: Member[], text?: string) {
    this.keys = keys;
    this.members = members;
    this.text = text;
  }
}

export function isPart(member: Member | undefined): member is Part {
  return typeof member === "object" && member !== null;
}

/** `turn_end` holds each message four times, and one comparison does for all. */
const matchedParts: Part[] = [];

/** Call it before any other code can edit the objects that have been compared. */
export function forgetMatches(): void {
  for (const part of matchedParts) part.matched = undefined;
  matchedParts.length = 0;
}

/** It may give false for a value that is no plain JSON. It runs over the whole conversation at each turn. */
export function matches(value: unknown, known: Member | undefined): boolean {
  if (!isPart(known)) return value === known;
  if (typeof value !== "object" || value === null) return known.text !== undefined && value === known.text;
  const { keys, members } = known;
  if (keys === undefined) {
    if (!Array.isArray(value) || value.length !== members.length || known.text !== undefined) return false;
    for (let index = 0; index < members.length; index++) {
      if (!matches(value[index], members[index])) return false;
    }
    return true;
  }
  if (known.matched === value) return true;
  if (Object.getPrototypeOf(value) !== Object.prototype) return false;
  let index = 0;
  for (const key in value) {
    const member = (value as Record<string, unknown>)[key];
    if (member === undefined) continue;
    if (key !== keys[index] || (member !== members[index] && !matches(member, members[index]))) return false;
    index++;
  }
  if (index !== keys.length) return false;
  if (known.name !== 0) {
    known.matched = value;
    matchedParts.push(known);
  }
  return true;
}

/** A new value, as parsing its JSON would give. */
export function copyOf(member: Member): unknown {
  if (!isPart(member)) return member;
  const { keys, members, text } = member;
  if (keys === undefined) return text ?? members.map(copyOf);
  const copy: Record<string, unknown> = {};
  for (let index = 0; index < keys.length; index++) put(copy, keys[index], copyOf(members[index]));
  return copy;
}

export function put(object: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== "__proto__") object[key] = value;
  else Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
}
