// The loopback server that the scripts call. It is a worker, since the tests block while they run.

import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { parentPort } from "node:worker_threads";
import { WebSocketServer } from "ws";

const ROUTES = {
  async "/echo"(request, response) {
    const { "content-type": type, "x-note": note, authorization } = request.headers;
    const body = await text(request);
    response.setHeader("content-type", "application/json");
    response.end(
      JSON.stringify({ method: request.method, url: request.url, type, note, authorization, body }),
    );
  },
  "/moved": (_, response) => response.writeHead(302, { location: "/echo?moved" }).end(),
  "/missing": (_, response) => response.writeHead(404, { "set-cookie": ["a=1", "b=2"] }).end("né"),
  "/empty": (_, response) => response.writeHead(204).end(),
  "/large": (_, response) => response.end("x".repeat(1_000_000)),
  "/endless": (_, response) => response.write("first"),
  "/broken": (_, response) => response.write("first", () => response.destroy()),
  "/silent"() {},
};

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${server.address().port}`;
}

const server = createServer((request, response) => ROUTES[request.url.split("?")[0]](request, response));
new WebSocketServer({ server }).on("connection", (socket, { headers: { "x-api-key": key } }) => {
  socket.send(`${key.length} characters: ${key}`);
});
const open = await listening(server);
const spare = createServer();
const closed = await listening(spare);
await once(spare.close(), "close");
parentPort.postMessage({ open, closed });
