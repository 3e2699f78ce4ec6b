import * as registry from "carrel:extension/registry@1.0.0";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isRefusal } from "../runtime/errors.ts";
import { callOn, text } from "../runtime/imports.ts";
import { ownContext } from "../runtime/instance.ts";
import { type Answer, answer } from "./call.ts";
import { createContext } from "./context.ts";
import { type Fields, merge, shapeOf } from "./event-shapes.ts";
import { interestOf } from "./interest.ts";
import { stringifyOptional } from "./json.ts";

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

export function on(event: string, handler: Handler): () => void {
  if (typeof handler !== "function") throw new TypeError(`the handler of ${event} must be a function`);
  return addHandler(handler, (id) =>
    callOn(ownContext(), registry.subscribe, text(event), id, interestOf(event, handler)),
  );
}

/** Remembers some fields of an event, and gives a function that collects those edited since. */
function watchEdits(event: Fields, fields: string[]): () => Fields | undefined {
  // Pi keeps the objects that it passed, so assigning a new one to the event changes nothing.
  const watched = fields.map((field) => ({
    field,
    value: event[field],
    before: JSON.stringify(event[field]),
  }));
  return () => {
    let edits: Fields | undefined;
    for (const { field, value, before } of watched) {
      if (JSON.stringify(value) !== before) edits = { ...edits, [field]: value };
    }
    return edits;
  };
}

export function handleEvent(
  id: number,
  handlerId: number,
  name: string,
  payload: string,
): Answer<string | null> {
  const { notifies, editable, revive, encode = merge } = shapeOf(name);
  let event: Fields;
  let collectEdits: (() => Fields | undefined) | undefined;
  return answer(
    id,
    (call) => {
      event = JSON.parse(payload);
      revive?.(event, call);
      collectEdits = editable && watchEdits(event, editable);
      // The host may have chosen this handler just before it was removed.
      return handlers.get(handlerId)?.(event, createContext(ownContext(), call));
    },
    (result) => (notifies ? null : stringifyOptional(encode(result, collectEdits?.(), event))),
  );
}
