// `pi.events`. An extension's own listeners get the very object, at once, as in Pi. Other
// extensions get it as JSON, through the host.

import * as bus from "carrel:extension/bus@1.0.0";
import type { EventBus } from "@earendil-works/pi-coding-agent";
import { callOn, text } from "../runtime/imports.ts";
import { ownContext } from "../runtime/instance.ts";
import { reportError, toFailure, writeLog } from "../runtime/report.ts";
import { addHandler, on } from "./events.ts";
import { stringify } from "./json.ts";

type Listener = (data: unknown) => unknown;

let listeners: { channel: string; listener: Listener }[] = [];
let activating = true;

export function endActivation(): void {
  activating = false;
}

async function deliver(listener: Listener, data: unknown): Promise<void> {
  try {
    await listener(data);
  } catch (error) {
    reportError(error);
  }
}

function send(channel: string, data: unknown): void {
  let json: string;
  try {
    json = stringify(data);
  } catch (error) {
    writeLog("warning", `a message on ${channel} reached no other extension: ${toFailure(error).message}`);
    return;
  }
  const emit = (): void => callOn(ownContext(), bus.emit, text(channel), json);
  // Until the session starts, the other extensions may not be there to hear it.
  if (activating) on("session_start", emit);
  else emit();
}

export const events: EventBus = {
  emit(channel, data) {
    send(channel, data);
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
