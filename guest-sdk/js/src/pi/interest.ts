// Many handlers want only to know that something happened. Subscribing those for the timing alone
// spares them a capability, and spares the host a payload that may hold the whole conversation.

import type { Interest } from "carrel:extension/registry@1.0.0";
import { shapeOf } from "./event-shapes.ts";

/** A function as the builder leaves it: its first parameter, if that is a plain name, and its body. */
const FUNCTION = /^(?:async )?(?:function ?[\w$]*)?\((?:([\w$]+)(?:, [\w$]+)*)?\) (=> )?(.*)$/s;
const RETURNS_VALUE = /\breturn\b(?!;)/;
/** Events that Pi's extensions mostly watch, although a handler may answer. */
const OFTEN_WATCHED = new Set(["turn_end", "agent_before_settle", "message_end"]);

/** `timing` only when the handler's source shows that it can tell no difference. */
export function interestOf(event: string, handler: (...args: never[]) => unknown): Interest {
  const { notifies } = shapeOf(event);
  if (!notifies && !OFTEN_WATCHED.has(event)) return "content";
  const [, parameter, , body] = FUNCTION.exec(Function.prototype.toString.call(handler)) ?? [];
  if (body === undefined) return "content";
  const words = body.split(/[^\w$]+/);
  if (["arguments", "eval", "native", parameter].some((word) => words.includes(word))) return "content";
  if (notifies) return "timing";
  return body.startsWith("{") && !RETURNS_VALUE.test(body) ? "timing" : "content";
}
