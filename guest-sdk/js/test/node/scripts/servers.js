import { once } from "node:events";
import http from "node:http";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import zlib from "node:zlib";
import * as undici from "undici";
import { eventsOf, outcomes, pick } from "./helpers.js";
import { serving } from "./serving.js";

const served = (handler, work) =>
  serving(http.createServer(handler), (port) => work(`http://127.0.0.1:${port}`));

const PAGE = "page ".repeat(40_000);
/** The same, in Brotli. */
const BROTLI_PAGE = "Wz8Ng99I6eZNy7AyuAI5i9eigHqCgQ0=";

export default {
  "a server sees the request and the client its response": () =>
    served(
      async (request, response) => {
        const { "x-note": note, cookie } = request.headers;
        const seen = [pick(request, "method url httpVersion"), note, cookie, request.socket.remoteAddress];
        response.setHeader("Set-Cookie", ["a=1", "b=2"]).statusCode = 202;
        response.end(JSON.stringify([...seen, await text(request), request.complete]));
      },
      async (url) => {
        const init = { method: "POST", body: "é", headers: { "X-Note": "n", cookie: "c=3" } };
        const response = await fetch(`${url}/a%20b?c`, init);
        const { status, headers } = response;
        return [status, headers.getSetCookie(), headers.get("content-length"), await response.json()];
      },
    ),
  "bodies are framed, piped and left out": () =>
    served(
      (request, response) => {
        if (request.url === "/empty") response.writeHead(204).end("dropped");
        else if (request.url === "/head") response.writeHead(200, ["X-A", "1", "X-A", "2"]).end("chunks");
        else if (request.url === "/echo") request.pipe(response);
        else pipeline(Readable.from([PAGE, PAGE]), response.setHeader("content-length", 2 * PAGE.length));
      },
      (url) =>
        outcomes(
          [
            ["/empty"],
            ["/head"],
            ["/head", { method: "HEAD" }],
            ["/echo", { method: "PUT", body: PAGE.repeat(9) }],
            ["/piped"],
          ].map(([path, init]) => async () => {
            const response = await fetch(url + path, init);
            const headers = ["content-length", "x-a"].map((name) => response.headers.get(name));
            return [response.status, headers, (await response.text()).length];
          }),
        ),
    ),
  async "events are streamed, and the server hears that the client has left"() {
    const opened = Promise.withResolvers();
    const handler = (request, response) => {
      response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
      opened.resolve([request, response]);
    };
    return served(handler, async (url) => {
      const reader = (await fetch(url)).body.pipeThrough(new TextDecoderStream()).getReader();
      const [request, response] = await opened.promise;
      const received = [];
      for (const data of ["one", "two"]) {
        response.write(`data: ${data}\n\n`);
        received.push((await reader.read()).value);
      }
      const ends = [eventsOf(request, "aborted close"), eventsOf(response, "finish close")];
      await reader.cancel();
      return [received, await Promise.all(ends), response.destroyed, response.write("late")];
    });
  },
  async "a callback is answered although its server closes at once"() {
    const server = http.createServer((_, response) => {
      response.end("signed in");
      server.close().closeAllConnections();
    });
    const { port } = server.listen(0).address();
    const closed = once(server, "close");
    const page = await (await fetch(`http://localhost:${port}/callback`)).text();
    await closed;
    return [page, server.listening, server.address()];
  },
  "a response refuses what Node's does": () => {
    const results = Promise.withResolvers();
    const handler = (_, response) => {
      const works = [
        () => response.setHeader("bad name", "x"),
        () => response.setHeader("x", "a\nb"),
        () => response.writeHead(42),
        () => response.appendHeader("X-A", "1").appendHeader("x-a", "2").getHeaders(),
        () => response.writeHead(200).headersSent,
        () => response.setHeader("late", "x"),
        () => response.writeHead(200),
      ];
      results.resolve(outcomes(works).finally(() => response.destroy()));
    };
    return served(handler, (url) => outcomes([() => fetch(url), () => results.promise]));
  },
  "fetch decodes a compressed body, and http leaves it": () => {
    const bodies = {
      gzip: Buffer.concat([zlib.gzipSync(PAGE), zlib.gzipSync("more")]),
      deflate: zlib.deflateSync(PAGE),
      "deflate?raw": zlib.deflateRawSync(PAGE),
      br: Buffer.from(BROTLI_PAGE, "base64"),
      "gzip?empty": "",
      "gzip?corrupt": "this is not what it claims to be",
      unknown: "as it is",
    };
    const handler = (request, response) => {
      const name = request.url.slice(1);
      response.setHeader("content-encoding", name.split("?")[0]);
      response.setHeader("x-asked", request.headers["accept-encoding"] ?? "nothing").end(bodies[name]);
    };
    return served(handler, async (url) => {
      const read = (name) => async () => {
        const response = await fetch(`${url}/${name}`);
        const body = await response.text();
        return [
          response.headers.get("content-encoding"),
          response.headers.get("x-asked"),
          body.length,
          body.slice(-9),
        ];
      };
      const [plain] = await once(http.get(`${url}/gzip`), "response");
      const isAsSent = (await buffer(plain)).equals(bodies.gzip);
      return [await outcomes(Object.keys(bodies).map(read)), plain.headers["x-asked"], isAsSent];
    });
  },
  "undici makes requests": () =>
    served(
      async (request, response) => response.end(JSON.stringify([request.method, await text(request)])),
      async (url) => {
        const dispatcher = new undici.Agent({ connectTimeout: 30_000, pipelining: 1 });
        const fetched = await (await undici.fetch(url, { dispatcher })).json();
        const { statusCode, body } = await undici.request(url, { method: "POST", body: "sent", dispatcher });
        return [fetched, statusCode, await body.json(), await dispatcher.close().then(() => "closed")];
      },
    ),
};
