import { provide } from "../support/globals.ts";
import { BroadcastChannel, MessageChannel, MessagePort } from "../web/channels.ts";
import { CloseEvent, MessageEvent } from "../web/message-event.ts";

provide({ BroadcastChannel, MessageChannel, MessagePort, MessageEvent, CloseEvent });
