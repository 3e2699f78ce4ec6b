// What Pi makes of a handler's result, as the answer that has the host do the same.

import { reportIgnored } from "../runtime/unsupported.ts";

export type Fields = Record<string, unknown>;

/** How Pi reads each field of a result. A reading of `undefined` counts as no field. */
export type Readings = Record<string, (value: unknown) => unknown>;

export const asItIs = (value: unknown): unknown => value;
export const unlessNull = (value: unknown): unknown => value ?? undefined;
export const unlessFalsy = (value: unknown): unknown => value || undefined;

/** The fields of `result` that Pi reads, or undefined if it is no object. */
export function read(result: unknown, readings: Readings, event: Fields): Fields | undefined {
  if (typeof result !== "object" || result === null) return undefined;
  const fields: Fields = {};
  for (const name in readings) {
    const given = (result as Fields)[name];
    const value = given === undefined ? undefined : readings[name](given);
    if (value !== undefined) fields[name] = value;
  }
  // An arrow function may return a map or a timer by chance, and a handler may hand back its event.
  if (Object.getPrototypeOf(result) !== Object.prototype) return fields;
  for (const [name, value] of Object.entries(result)) {
    if (value !== undefined && !Object.hasOwn(readings, name) && !(name in event)) {
      reportIgnored(`\`${name}\` in a result of ${event.type} is not a field that Pi or Carrel knows`);
    }
  }
  return fields;
}

/** What a handler did. */
export interface Handling {
  event: Fields;
  /** What it returned. */
  result: unknown;
  /** The fields of that which Pi reads. */
  returned: Fields | undefined;
  /** The fields of the event whose objects it edited in place. */
  edits: Fields | undefined;
  /** The fields of the event that it gave another value, or deleted. */
  assigned: Fields | undefined;
}

export function merge({ returned, edits }: Handling): Fields | undefined {
  return returned && edits ? { ...edits, ...returned } : (returned ?? edits);
}

export function encodeInput({ returned, edits }: Handling): Fields | undefined {
  const action = returned?.action;
  if (action === "handled") return { action };
  if (action === "transform") return { ...edits, ...returned };
  if (returned && action !== "continue" && Object.keys(returned).length > 0) {
    reportIgnored("a result of input changes nothing unless its `action` is `transform` or `handled`");
  }
  return edits && { action: "transform", ...edits };
}

export function encodeAgentStart({ returned, edits }: Handling): Fields | undefined {
  if (!edits) return returned;
  // In the event `message` is the one that starts the run, and in the result it is one to add.
  const { message: triggerMessage, ...rest } = edits;
  return { ...rest, triggerMessage, ...returned };
}

/** Any result replaces the one before it, which edits alone do not. */
export function encodeVeto({ result, returned, edits }: Handling): Fields | undefined {
  return result ? { cancel: false, ...edits, ...returned } : edits;
}

export function encodePayload({ result, edits }: Handling): unknown {
  if (result === null) {
    throw new TypeError(
      "a handler of before_provider_request returned null, which leaves the request without a body",
    );
  }
  return result === undefined ? edits?.payload : result;
}

export function encodeToolResult({ event, returned = {}, edits, assigned }: Handling): Fields | undefined {
  const hasReturned = Object.keys(returned).length > 0;
  if (!hasReturned && !edits && !assigned) return undefined;
  const answer: Fields = { ...edits };
  for (const [name, value] of Object.entries({ ...assigned, ...returned })) {
    // Null removes the structured content. For any other field Pi falls back on what was there.
    if (name === "structuredContent") answer[name] = value ?? null;
    else if (value !== undefined && value !== null) answer[name] = value;
  }
  if ("content" in returned) answer.structuredContent = returned.structuredContent ?? null;
  // Only content that is returned takes the structured content with it.
  else if ("content" in answer && !("structuredContent" in answer))
    answer.structuredContent = event.structuredContent;
  if (!hasReturned && !edits) answer.provisional = true;
  return answer;
}
