import * as registry from "carrel:extension/registry@1.0.0";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isRefusal } from "../runtime/errors.ts";
import { callOn, text } from "../runtime/imports.ts";
import { ownContext, provideEnd } from "../runtime/instance.ts";
import { reportUnsupported } from "../runtime/unsupported.ts";
import { type Answer, answer } from "./call.ts";
import { createContext } from "./context.ts";
import { type Fields, merge, read } from "./event-results.ts";
import { shapeOf } from "./event-shapes.ts";
import { interestOf } from "./interest.ts";
import {
  dropPayloads,
  encodeAnswer,
  hasChanged,
  parsePayload,
  snapshotOf,
  WHOLE_BELOW,
} from "./lazy/index.ts";

export type Handler = (event: Fields, ctx: ExtensionContext) => unknown;

const handlers = new Map<number, Handler>();
let lastId = 0;

/** Numbers a handler, has `announce` tell the host of it, and gives a function that removes it. */
export function addHandler(handler: Handler, announce: (id: number) => void): () => void {
  const id = ++lastId;
  announce(id);
  handlers.set(id, handler);
  return () => {
    try {
      if (handlers.delete(id)) callOn(ownContext(), registry.unsubscribe, id);
    } catch (error) {
      if (!isRefusal(error, "stale")) throw error;
    }
  };
}

function subscribe(event: string, handler: Handler, interest: registry.Interest): () => void {
  return addHandler(handler, (id) => {
    if (interest === "timing") callOn(ownContext(), registry.subscribe, text(event), id, interest);
    else callOn(ownContext(), registry.subscribeLazily, text(event), id, WHOLE_BELOW);
  });
}

let last: { listener: () => void; remove: () => void } | undefined;

function shutDownLast(listener: () => void): void {
  last?.remove();
  last = { listener, remove: subscribe("session_shutdown", listener, "timing") };
}

provideEnd(shutDownLast);

export function on(event: string, handler: Handler): () => void {
  if (typeof handler !== "function") throw new TypeError(`the handler of ${event} must be a function`);
  const remove = subscribe(event, handler, interestOf(event, handler));
  if (event === "session_shutdown" && last) shutDownLast(last.listener);
  return remove;
}

/** An object that may be edited in place. Pi keeps the one that it passed, whatever the field then holds. */
interface Watched {
  field: string;
  value: unknown;
  before: string | undefined;
}

function watch(event: Fields, fields: string[]): Watched[] {
  const watched = [];
  for (let index = 0; index < fields.length; index++) {
    const field = fields[index];
    watched[index] = { field, value: event[field], before: snapshotOf(event[field]) };
  }
  return watched;
}

function editsOf(watched: Watched[]): Fields | undefined {
  let edits: Fields | undefined;
  for (let index = 0; index < watched.length; index++) {
    const { field, value, before } = watched[index];
    if (hasChanged(value, before)) edits = { ...edits, [field]: value };
  }
  return edits;
}

function assignmentsOf(event: Fields, given: Fields, fields: string[]): Fields | undefined {
  let assigned: Fields | undefined;
  for (const field of fields) {
    if (event[field] !== given[field]) assigned = { ...assigned, [field]: event[field] };
  }
  return assigned;
}

function reportLostEdits(name: string, copies: Watched[]): void {
  for (const field in editsOf(copies)) {
    reportUnsupported(
      `editing \`${field}\` in a handler of ${name} has no effect: that event gives a sandboxed extension a copy`,
    );
  }
}

export function handleEvent(
  id: number,
  handlerId: number,
  name: string,
  payload: string,
): Answer<string | null> {
  const { notifies, readings, editable, assignable, copied, revive, encode = merge } = shapeOf(name);
  let event: Fields;
  let given: Fields;
  let watched: Watched[] | undefined;
  let copies: Watched[] | undefined;
  return answer(
    id,
    (call) => {
      event = parsePayload(payload);
      revive?.(event, call);
      if (assignable) given = { ...event };
      watched = editable && watch(event, editable);
      copies = copied && watch(event, copied);
      // The host may have chosen this handler just before it was removed.
      return handlers.get(handlerId)?.(event, createContext(ownContext(), call));
    },
    (result) => {
      if (copies) reportLostEdits(name, copies);
      if (notifies) return null;
      const returned = readings && read(result, readings, event);
      const edits = watched && editsOf(watched);
      const assigned = assignable && assignmentsOf(event, given, assignable);
      return encodeAnswer(encode({ event, result, returned, edits, assigned }), event);
    },
    dropPayloads,
  );
}
