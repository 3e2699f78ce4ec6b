import { STATUS_CODES } from "unenv/node/internal/http/constants";
import { IncomingMessage } from "../http/incoming.ts";
import { OutgoingMessage, validateHeaderName, validateHeaderValue } from "../http/outgoing.ts";
import { ServerResponse } from "../http/response.ts";
import { Server } from "../http/server.ts";
import { ClientRequest, request } from "../support/http-client.ts";
import { missingMembers } from "../support/missing.ts";
import EventEmitter from "./events.ts";

const METHODS = `ACL BIND CHECKOUT CONNECT COPY DELETE GET HEAD LINK LOCK M-SEARCH MERGE MKACTIVITY MKCALENDAR
  MKCOL MOVE NOTIFY OPTIONS PATCH POST PROPFIND PROPPATCH PURGE PUT QUERY REBIND REPORT SEARCH SOURCE
  SUBSCRIBE TRACE UNBIND UNLINK UNLOCK UNSUBSCRIBE`.split(/\s+/);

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
  };
}

export const https: object = {
  ...client("https"),
  ...missingMembers("https", "createServer Server", "a server is on loopback, and speaks plain HTTP"),
};

export default {
  ...client("http"),
  METHODS,
  STATUS_CODES,
  ClientRequest,
  IncomingMessage,
  OutgoingMessage,
  Server,
  ServerResponse,
  createServer: (...args: ConstructorParameters<typeof Server>): Server => new Server(...args),
  maxHeaderSize: 16 * 1024,
  validateHeaderName,
  validateHeaderValue,
};
