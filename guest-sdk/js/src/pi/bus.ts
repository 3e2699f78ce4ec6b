// `pi.events`. An extension's own listeners get the very object, at once, as in Pi. Other
// extensions get it as JSON, through the host.

import * as bus from "carrel:extension/bus@1.0.0";
import type { EventBus } from "@earendil-works/pi-coding-agent";
import { callOn, text } from "../runtime/imports.ts";
import { ownContext } from "../runtime/instance.ts";
import { reportError, toFailure } from "../runtime/report.ts";
import { reportIgnored } from "../runtime/unsupported.ts";
import { addHandler, on } from "./events.ts";
import { stringify } from "./json.ts";

type Listener = (data: unknown) => unknown;

let listeners: { channel: string; listener: Listener }[] = [];
let activating = true;

export function endActivation(): void {
  activating = false;
}

/** Does `work` now, or at `session_start` if the factories are still running. */
export function whenStarted(work: () => unknown): void {
  if (activating) on("session_start", () => work());
  else work();
}

async function deliver(listener: Listener, data: unknown): Promise<void> {
  try {
    await listener(data);
  } catch (error) {
    reportError(error);
  }
}

/** A sender often passes a function for the reply, and takes its not being called for an answer. */
function reportFunctions(channel: string, data: unknown): void {
  const values = typeof data === "object" && data !== null ? Object.values(data) : [data];
  if (values.some((value) => typeof value === "function" || value instanceof Promise)) {
    reportIgnored(`other extensions get a message on ${channel} as JSON, without its functions and promises`);
  }
}

function send(channel: string, data: unknown): void {
  let json: string;
  try {
    json = stringify(data);
  } catch (error) {
    reportIgnored(`a message on ${channel} reached no other extension: ${toFailure(error).message}`);
    return;
  }
  // Until the session starts, the other extensions may not be there to hear it.
  whenStarted(() => callOn(ownContext(), bus.emit, text(channel), json));
}

export const events: EventBus = {
  emit(channel, data) {
    send(channel, data);
    if (!listeners.some((each) => each.channel === channel)) reportFunctions(channel, data);
    for (const each of listeners) {
      if (each.channel === channel) deliver(each.listener, data);
    }
  },

  on(channel, listener) {
    const remove = addHandler(
      (message) => {
        if (!message.own) deliver(listener, message.data);
      },
      (id) => callOn(ownContext(), bus.listen, text(channel), id),
    );
    const entry = { channel, listener };
    listeners = [...listeners, entry];
    return () => {
      listeners = listeners.filter((each) => each !== entry);
      remove();
    };
  },
};
