// The `ws` package is the server, and one of the two clients.

import { once } from "node:events";
import http from "node:http";
import { WebSocket as PackageSocket, WebSocketServer } from "ws";
import { outcomes, pick } from "./helpers.js";
import { serving } from "./serving.js";

/** It echoes, answers `parts` with a ping amid a message in two frames, and closes at `bye`. */
function echoing(work) {
  const server = http.createServer();
  const verifyClient = ({ req }) => req.url !== "/refused";
  new WebSocketServer({ server, verifyClient }).on("connection", (socket, request) => {
    socket.send(request.headers["x-note"] ?? "no note");
    socket.on("pong", (data) => socket.send(`pong ${data}`));
    socket.on("message", (data, isBinary) => {
      const word = data.length < 9 && String(data);
      if (word === "bye") return socket.close(4001, "as asked");
      if (word === "vanish") return socket.terminate();
      if (word !== "parts") return socket.send(data, { binary: isBinary });
      socket.send("first ", { fin: false });
      socket.ping("p");
      socket.send("second");
    });
  });
  return serving(server, (port) => work(`ws://127.0.0.1:${port}`));
}

const next = (socket, type) =>
  new Promise((resolve) => socket.addEventListener(type, resolve, { once: true }));
const ending = async (socket) => pick(await next(socket, "close"), "code reason wasClean");

export default {
  "the global WebSocket sends and receives each kind of message": () =>
    echoing(async (url) => {
      const socket = new WebSocket(url, { protocols: ["chat", "other"], headers: { "x-note": "noted" } });
      const received = [socket.readyState];
      socket.binaryType = "arraybuffer";
      socket.onopen = () => {
        received.push(socket.protocol);
        for (const size of [0, 125, 126, 70_001]) socket.send("é".repeat(size % 2) + "x".repeat(size));
        socket.send(Uint8Array.of(0, 1, 2, 3).subarray(1));
        socket.send("parts");
      };
      socket.onmessage = ({ data }) => {
        received.push(
          typeof data === "string" ? [data.length, data.slice(0, 14)] : [...new Uint8Array(data)],
        );
        if (data === "pong p") socket.send("bye");
      };
      return [await ending(socket), received, socket.readyState];
    }),
  "the global WebSocket ends as in Node": () =>
    echoing((url) => {
      const opened = async (act) => {
        const socket = new WebSocket(url);
        await next(socket, "open");
        act(socket);
        return ending(socket);
      };
      return outcomes(
        [
          () => opened((socket) => socket.close(3000, "done")),
          () => opened((socket) => socket.send("vanish")),
          async () => (await next(new WebSocket(`${url}/refused`), "error")).type,
          () => new WebSocket("not a url"),
          () => new WebSocket(url, ["same", "same"]),
          () => new WebSocket(`${url}/refused`).send("early"),
          () => new WebSocket(`${url}/refused`).close(1001),
        ],
        (error) => error.name,
      );
    }),
  "the ws package is a client too": () =>
    echoing(async (url) => {
      const socket = new PackageSocket(url, { headers: { "X-Note": "noted" } });
      const [note] = await once(socket, "message");
      socket.send("echo");
      const [echo] = await once(socket, "message");
      socket.send("bye");
      const closed = await once(socket, "close");
      const [refusal] = await once(new PackageSocket(`${url}/refused`), "error");
      return [note, echo, ...closed, refusal.message].map(String);
    }),
};
