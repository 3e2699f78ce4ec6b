import { tag } from "../support/globals.ts";
import { Event, type EventOptions } from "./events.ts";

interface MessageOptions extends EventOptions {
  data?: unknown;
  origin?: string;
  lastEventId?: string;
  source?: unknown;
  ports?: Iterable<unknown>;
}

export class MessageEvent extends Event {
  readonly data: unknown;
  readonly origin: string;
  readonly lastEventId: string;
  readonly source: unknown;
  readonly ports: readonly unknown[];

  constructor(...args: [type: string, options?: MessageOptions]) {
    super(...args);
    const { data = null, origin = "", lastEventId = "", source = null, ports = [] } = args[1] ?? {};
    this.data = data;
    this.origin = String(origin);
    this.lastEventId = String(lastEventId);
    this.source = source;
    this.ports = Object.freeze([...ports]);
  }
}

export class CloseEvent extends Event {
  readonly wasClean: boolean;
  readonly code: number;
  readonly reason: string;

  constructor(
    ...args: [type: string, options?: EventOptions & { wasClean?: boolean; code?: number; reason?: string }]
  ) {
    super(...args);
    const { wasClean = false, code = 0, reason = "" } = args[1] ?? {};
    this.wasClean = Boolean(wasClean);
    this.code = Number(code);
    this.reason = String(reason);
  }
}

tag({ MessageEvent, CloseEvent });
