// Stands in for the npm package, whose own client would need `net.tcp` and could use no key or proxy.

import { IncomingMessage, SOURCE } from "../http/incoming.ts";
import { exchange } from "../support/exchange.ts";
import { missingModule, refuseOptions } from "../support/missing.ts";
import { Blob, File } from "../web/blob.ts";
import * as dispatchers from "../web/dispatchers.ts";
import { fetch } from "../web/fetch.ts";
import { FormData } from "../web/form-data.ts";
import { Headers } from "../web/headers.ts";
import { Request, type RequestInit, Response } from "../web/messages.ts";
import { WebSocket } from "../web/web-socket.ts";
import { consumers } from "./stream.ts";

type Options = RequestInit & { dispatcher?: unknown; maxRedirections?: number };

/** Unlike `fetch`, it follows no redirect and decodes nothing. */
async function request(url: unknown, options: Options = {}): Promise<object> {
  refuseOptions("undici.request", options, ["query", "path", "origin", "upgrade", "throwOnError"]);
  dispatchers.Agent.check(options.dispatcher ?? dispatchers.getGlobalDispatcher());
  const { signal, headers, body } = options;
  const method = options.method ?? (body ? "PUT" : "GET");
  // A string gets no content type.
  const content = typeof body === "string" ? new Blob([body]) : body;
  const outgoing = new Request(url, {
    method,
    signal,
    headers,
    body: content,
    duplex: "half",
  } as RequestInit);
  const sent = { method, url: outgoing.url, headers: [...outgoing.headers], body: await outgoing.bytes() };
  const followRedirects = Boolean(options.maxRedirections);
  const answer = await exchange({ ...sent, followRedirects }, outgoing.signal, "plain");
  const message = new IncomingMessage()[SOURCE]({ ...answer, setTimeout() {} });
  const readers = Object.entries(consumers).map(([name, consume]) => [name, () => consume(message)]);
  const extras = {
    ...Object.fromEntries(readers),
    bytes: async () => new Uint8Array(await consumers.arrayBuffer(message)),
    dump: async () => void message.destroy(),
  };
  const received = Object.entries(message.headersDistinct).map(([name, all]) => [
    name,
    all[1] ? all : all[0],
  ]);
  return {
    statusCode: answer.status,
    headers: Object.fromEntries(received),
    trailers: {},
    body: Object.assign(message, extras),
  };
}

export default missingModule("undici", "the host makes the connections; use fetch or request", {
  ...dispatchers,
  File,
  FormData,
  Headers,
  Request,
  Response,
  WebSocket,
  fetch,
  request,
});
