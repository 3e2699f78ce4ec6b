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

/** A field that may be edited in place. Pi keeps the object that it passed, so a new one is ignored. */
interface Watched {
  field: string;
  value: unknown;
  before: string;
}

function watch(event: Fields, fields: string[]): Watched[] {
  const watched = [];
  for (let index = 0; index < fields.length; index++) {
    const field = fields[index];
    watched[index] = { field, value: event[field], before: JSON.stringify(event[field]) };
  }
  return watched;
}

function editsOf(watched: Watched[]): Fields | undefined {
  let edits: Fields | undefined;
  for (let index = 0; index < watched.length; index++) {
    const { field, value, before } = watched[index];
    if (JSON.stringify(value) !== before) edits = { ...edits, [field]: value };
  }
  return edits;
}

export function handleEvent(
  id: number,
  handlerId: number,
  name: string,
  payload: string,
): Answer<string | null> {
  const { notifies, editable, revive, encode = merge } = shapeOf(name);
  let event: Fields;
  let watched: Watched[] | undefined;
  return answer(
    id,
    (call) => {
      event = JSON.parse(payload);
      revive?.(event, call);
      watched = editable && watch(event, editable);
      // The host may have chosen this handler just before it was removed.
      return handlers.get(handlerId)?.(event, createContext(ownContext(), call));
    },
    (result) => (notifies ? null : stringifyOptional(encode(result, watched && editsOf(watched), event))),
  );
}
