// The grants for servers and sockets. What they do is compared with Node in `same-as-node.test.ts`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { apparentNeeds } from "../../builder/needs.ts";
import { inSandbox } from "./sides.ts";

test("a refusal names the grant", () => {
  const names = ["a silence is told, and ends nothing", "a Unix socket serves until it is closed"];
  const { printed } = inSandbox("connections", names, []);
  const denials = printed.filter(({ type }) => type === "denied").map(({ grant }) => grant);
  assert.deepEqual(denials, ["net.listen=0", "net.unix"]);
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
