import { STATUS_CODES } from "unenv/node/internal/http/constants";
import { ClientRequest, IncomingMessage, request } from "../support/http-client.ts";
import { missingMembers } from "../support/missing.ts";
import { NO_SOCKETS } from "../table.ts";
import EventEmitter from "./events.ts";

/** The host keeps the connections, so an agent only holds its options. */
class Agent extends EventEmitter {
  readonly options: object;

  constructor(options: object = {}) {
    super();
    this.options = options;
  }

  destroy(): void {}
}

function client(name: string): object {
  return {
    Agent,
    globalAgent: new Agent(),
    request: (...args: unknown[]) => request(`${name}:`, args),
    get: (...args: unknown[]) => request(`${name}:`, args).end(),
    ...missingMembers(name, "createServer Server", NO_SOCKETS),
  };
}

export const https: object = client("https");

export default {
  ...client("http"),
  STATUS_CODES,
  ClientRequest,
  IncomingMessage,
  ...missingMembers("http", "ServerResponse OutgoingMessage", NO_SOCKETS),
};
