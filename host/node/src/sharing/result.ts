// Makes a whole result of one that refers to its payload.

import { copyOf, isPart, type Member, put } from "./part.ts";

export interface Sent {
  marker: string;
  /** The payload as it was sent. */
  member: Member;
  /** The payload itself, if the result may hold its objects. Otherwise it gets copies. */
  original?: object | undefined;
}

/** Replaces each place in `result` by what the payload has there. */
export function expand(result: unknown, sent: Sent): unknown {
  const isPlace = (value: unknown): value is string =>
    typeof value === "string" && value.startsWith(sent.marker);

  function whole(value: unknown): unknown {
    if (isPlace(value)) return valuesAt(value, sent)[0];
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value))
      return value.flatMap((item) => (isPlace(item) ? valuesAt(item, sent) : [whole(item)]));
    for (const [key, member] of Object.entries(value))
      put(value as Record<string, unknown>, key, whole(member));
    return value;
  }

  return whole(result);
}

/** A range gives its items, and any other place one value. */
function valuesAt(place: string, { member, original }: Sent): unknown[] {
  let members = [member];
  let originals: unknown[] | undefined = original && [original];
  for (const step of place.split("/").slice(1)) {
    const [part] = members;
    if (!isPart(part)) throw new Error(`Carrel answered with the place ${place}, which holds nothing`);
    // What has a `toJSON` was sent in another shape.
    const parent = originals?.[0] as Record<string, unknown> | undefined;
    const isAsSent = parent !== undefined && typeof parent.toJSON !== "function";
    if (part.keys) {
      const key = step.replaceAll("~1", "/").replaceAll("~0", "~");
      members = [part.members[part.keys.indexOf(key)]];
      originals = isAsSent ? [parent[key]] : undefined;
    } else {
      const [start, end = start + 1] = step.split("..").map(Number);
      members = part.members.slice(start, end);
      originals = isAsSent && Array.isArray(parent) ? parent.slice(start, end) : undefined;
    }
  }
  return originals ?? members.map(copyOf);
}
