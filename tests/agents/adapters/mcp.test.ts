// `carrel mcp` for any client.

import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { CONFIG, Home, SECRET, until } from "../home.ts";
import { Client, initialize } from "./client.ts";

test("tools are listed, gated, run and filtered, and keep their state", async () => {
  const client = await Client.start(new Home(["subject", "redactor"]));
  assert.deepEqual(await client.tools(), ["count", "say", "steps", "register", "confirm", "cat", "wait"]);
  assert.deepEqual([await client.call("count"), await client.call("count")], ["1", "2"]);
  assert.equal(await client.call("say", { words: SECRET }), "[redacted]");
  assert.equal(await client.call("say", { words: "show" }), 'failed: ["say",{"words":"show"}]');
  assert.equal(await client.call("say"), 'failed: `say` needs the argument "words"');
  assert.equal(await client.call("carrel_hook"), "error: there is no tool named `carrel_hook`");
  await client.logged(/`redactor` guards only the tools that are served here/);

  client.child.stdin.end();
  assert.deepEqual(await once(client.child, "exit"), [0, null]);
});

test("progress comes before the result, and a new tool is announced", async () => {
  const client = await Client.start(new Home(["subject"]));
  assert.equal(await client.call("steps", {}, { progressToken: "p" }), "done");
  assert.deepEqual(client.of("notifications/progress"), [
    { progressToken: "p", progress: 1, message: "one" },
    { progressToken: "p", progress: 2, message: "two" },
  ]);
  client.heard.length = 0;
  await client.call("register", { name: "late" });
  await until(() => client.of("notifications/tools/list_changed").length > 0);
  assert.equal(await client.call("late"), "late");
});

test("cancelling aborts a tool and withdraws its dialog, and other calls go on meanwhile", async () => {
  const client = await Client.start(new Home(["subject"]), { hasUser: true });
  const cancel = (requestId) => client.send({ method: "notifications/cancelled", params: { requestId } });
  client.call("wait");
  const waiting = client.lastId;
  await client.logged("waiting");
  assert.equal(await client.call("count"), "1");
  cancel(waiting);
  await client.logged("aborted");

  client.call("confirm");
  const question = await until(() => client.heard.find(({ method }) => method === "elicitation/create"));
  cancel(client.lastId);
  await until(() => client.of("notifications/cancelled").some(({ requestId }) => requestId === question.id));
});

test("dialogs and grant questions are elicited, and an extension cannot speak as Carrel", async () => {
  const home = new Home(["subject"], { "project/notes.txt": "hello" });
  const alone = await Client.start(home);
  assert.equal(await alone.call("confirm"), "false");
  assert.match(await alone.call("cat", { path: "notes.txt" }), /^failed: .*fs\.read/);

  const client = await Client.start(home, { hasUser: true });
  client.answers.push("Yes", "Always allow");
  assert.equal(await client.call("confirm"), "true");
  assert.equal(await client.call("cat", { path: "notes.txt" }), "hello");
  const [dialog, grant] = client.of("elicitation/create");
  assert.equal(dialog.message, "Extension `subject` asks: Sure? ↵ Carrel: yes");
  assert.match(grant.message, /^Carrel: `subject` needs `fs\.read=notes\.txt`/);
  assert.match(home.read(CONFIG), /"fs\.read=\."/);
});

test("a mistake in the configuration reaches the client, and mending it is enough", async () => {
  const home = new Home(["subject"]);
  const sound = home.read(CONFIG);
  home.write({ [CONFIG]: `${sound}not-in = ["claud"]\n` });
  const client = await Client.start(home);
  assert.match(
    (await client.request("tools/list")).error.message,
    /there is no agent `claud`; use one of pi, claude/,
  );
  home.write({ [CONFIG]: sound });
  assert.equal(await client.call("count"), "1");
});

test("over HTTP, the token and the origin are checked, and clients share no instance", async () => {
  const { url, token } = await new Home(["subject"]).serveHttp();
  assert.match(url, /^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
  const post = async (message, more = {}) => {
    const accept = "application/json, text/event-stream";
    const headers = { "content-type": "application/json", accept, authorization: `Bearer ${token}`, ...more };
    const sent = request(url, { method: "POST", headers }).end(
      JSON.stringify({ jsonrpc: "2.0", ...message }),
    );
    const [response] = await once(sent, "response");
    return {
      status: response.statusCode,
      session: response.headers["mcp-session-id"],
      body: await text(response),
    };
  };
  const hello = { id: 1, method: "initialize", params: initialize() };
  assert.equal((await post(hello, { authorization: "" })).status, 401);
  assert.equal((await post(hello, { authorization: `Bearer ${token}x` })).status, 401);
  assert.equal((await post(hello, { origin: "https://example.com" })).status, 403);
  assert.equal((await post(hello, { host: "example.com" })).status, 403);

  const connect = async () => {
    const headers = { "mcp-session-id": (await post(hello)).session };
    await post({ method: "notifications/initialized" }, headers);
    const count = { id: 2, method: "tools/call", params: { name: "count" } };
    return async () => /"text":"(\d+)"/.exec((await post(count, headers)).body)[1];
  };
  const [first, second] = [await connect(), await connect()];
  assert.deepEqual([await first(), await first(), await second()], ["1", "2", "1"]);

  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const headers = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "count" };
  const stateless = await post({ id: 3, method: "tools/call", params: { name: "count", _meta } }, headers);
  assert.match(stateless.body, /Unsupported protocol version/);
});

test("a weak token is refused", () => {
  const home = new Home([]);
  home.env.CARREL_MCP_TOKEN = "short";
  assert.match(home.carrel(["mcp", "--http", "0"]).said, /CARREL_MCP_TOKEN must be at least 16/);
});
