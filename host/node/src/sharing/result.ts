// Makes a whole result of one that refers to its payload.

import { copyOf, isPart, type Member, put } from "./part.ts";

/** Replaces each place in `result` by a copy of what the payload had there when it was sent. */
export function expand(result: unknown, payload: Member, marker: string): unknown {
  const isPlace = (value: unknown): value is string => typeof value === "string" && value.startsWith(marker);

  /** A range gives its items, and any other place one value. */
  function membersAt(place: string): Member[] {
    let found = [payload];
    for (const step of place.split("/").slice(1)) {
      const [part] = found;
      if (!isPart(part)) throw new Error(`Carrel answered with the place ${place}, which holds nothing`);
      const [start, end = start + 1] = part.keys
        ? [part.keys.indexOf(step.replaceAll("~1", "/").replaceAll("~0", "~"))]
        : step.split("..").map(Number);
      found = part.members.slice(start, end);
    }
    return found;
  }

  function whole(value: unknown): unknown {
    if (isPlace(value)) return copyOf(membersAt(value)[0]);
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) {
      return value.flatMap((item) => (isPlace(item) ? membersAt(item).map(copyOf) : [whole(item)]));
    }
    for (const [key, member] of Object.entries(value))
      put(value as Record<string, unknown>, key, whole(member));
    return value;
  }

  return whole(result);
}
