// Stand-ins, on loopback, for what the packages reach outside: a search engine, a web page and an MCP server.

import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { answerMcp } from "./mcp-server.ts";

const PARAGRAPH =
  "The grey heron stands still in shallow water for a long time, and then strikes at a fish. ";
const PAGE = `<!doctype html><title>Herons</title><nav>Home</nav><article><h1>Herons</h1>
<p>${PARAGRAPH.repeat(8)}</p><h2>Nesting</h2><p>They nest in <em>colonies</em>. ${PARAGRAPH.repeat(4)}</p></article>`;

async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { pathname, searchParams } = new URL(request.url ?? "/", `http://${request.headers.host}`);
  const send = (value: unknown): void => {
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(value));
  };
  if (pathname === "/search") {
    const url = `http://${request.headers.host}/herons`;
    send({ results: [{ title: `All about ${searchParams.get("q")}`, url, content: PARAGRAPH }] });
  } else if (pathname === "/herons") {
    response.writeHead(200, { "content-type": "text/html", "content-encoding": "gzip" }).end(gzipSync(PAGE));
  } else if (pathname === "/mcp" && request.method === "POST") {
    const reply = answerMcp(await json(request));
    if (reply) send(reply);
    else response.writeHead(202).end();
  } else {
    response.writeHead(pathname === "/mcp" ? 405 : 404).end();
  }
}

export async function startServices(): Promise<{ address: string; close(): void }> {
  const server = createServer(answer);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
