// The agent's side of a session.

import { DECLARED, type Handler, type News, type Questions } from "./generated/methods.ts";
import type { Session } from "./session.ts";
import type { Turn } from "./turn.ts";
import type { Message, RecoveryChoice } from "./types.ts";

/** What to do about a guard that cannot decide. Null stops the event. */
export type Recovery = RecoveryChoice | null;

/** A turn that an extension asked for. It is given up unless `begin` is called before `sendMessage` returns. */
export interface QueuedTurn {
  begin(): Promise<Turn>;
}

/** The questions that come with an object of this client's, where the protocol has a name. */
interface WithObjects {
  /** Runs in each epoch, when the extensions have registered and before any gets `session_start`. */
  beforeStart: Handler<{ session: Session }, void>;
  /** Takes a message from an extension, which is held until this returns. */
  sendMessage: Handler<{ extension: string; message: Message; turn: QueuedTurn | undefined }, void>;
}

/** Give only what you have. The rest is answered by an agent in the server's memory. */
export type Agent = Partial<Omit<Questions, keyof WithObjects> & WithObjects & News>;

export function answersOf(agent: Agent): string[] {
  return DECLARED.filter((method) => agent[method]);
}
