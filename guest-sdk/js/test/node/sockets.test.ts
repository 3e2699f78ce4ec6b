// The grants for servers and sockets. What they do is compared with Node in `same-as-node.test.ts`.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { apparentNeeds } from "../../builder/needs.ts";
import { carrel, folderWith, run } from "../carrel.ts";
import { ADDRESSES, inSandbox } from "./sides.ts";

const FOLDER = folderWith({
  "index.js": `export default (pi) => pi.registerCommand("go", { async handler(_, ctx) {
      const socket = new WebSocket("ws://" + process.env.SERVER, { headers: { "x-api-key": process.env.TOKEN } });
      socket.onmessage = ({ data }) => ctx.ui.notify(data) ?? socket.send(process.env.TOKEN);
      ctx.ui.notify((await new Promise((resolve) => (socket.onerror = resolve))).message);
    } });`,
});
const EXTENSION = join(FOLDER, "index.js");

test("a refusal names the grant", () => {
  const names = ["a silence is told, and ends nothing", "a Unix socket serves until it is closed"];
  const { printed } = inSandbox("connections", names, []);
  const denials = printed.filter(({ type }) => type === "denied").map(({ grant }) => grant);
  assert.deepEqual(denials, ["net.listen=0", "net.unix"]);
});

test("a key's placeholder in a WebSocket's message ends it, with the reason", () => {
  const allow = ["ui", "env=SERVER", `net=${ADDRESSES.open}`, `key=TOKEN@${ADDRESSES.open}`];
  const { notices } = run(EXTENSION, ["/go"], {
    allow,
    env: { SERVER: ADDRESSES.open, TOKEN: "0123456789" },
  });
  assert.equal(notices[0], "10 characters: **********");
  assert.match(notices[1], /`TOKEN` is a key.*not in a WebSocket's message/);
});

test("the host that a variable names is offered, without the rest of its URL", () => {
  const env = { SERVER: `ws://me:secret@${ADDRESSES.open}/path`, TOKEN: "no URL" };
  const { capabilities } = JSON.parse(carrel(["inspect", EXTENSION, "--json"], { env }).stdout);
  const grants = capabilities.map(({ grant }) => grant).filter((grant) => grant.startsWith("net"));
  assert.deepEqual(grants, ["net", `net=${ADDRESSES.open}`]);
});

test("the grants that a source appears to need", () => {
  const http = 'import http from "node:http";';
  const net = 'import net from "node:net";';
  const table: [string, string[]][] = [
    [
      `${http} server.listen(0, "127.0.0.1"); other.listen({ port: 8080 })`,
      ["net.listen=0", "net.listen=8080"],
    ],
    [`${http} server.listen(0); other.listen(callbackPort, host)`, ["net.listen"]],
    [`${http} connection.listen(); reader.listen(callback)`, []],
    [`${net} server.listen(socketPath); net.connect({ path })`, ["net.unix"]],
    [`${net} net.connect({ host: "127.0.0.1", port: 5432 })`, ["net.tcp=127.0.0.1:5432"]],
    [`${net} net.connect(port, host); net.isIP(host)`, ["net.tcp"]],
    ['new WebSocket("ws://localhost:9222/x")', ["net", "net=localhost:9222"]],
    ['fetch(process.env[name]); setting("DAEMON_URL")', ["env", "net", "env=DAEMON_URL"]],
  ];
  for (const [code, expected] of table) {
    assert.deepEqual(
      apparentNeeds([code]).map(({ grant }) => grant),
      expected,
      code,
    );
  }
});
