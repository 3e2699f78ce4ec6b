// Providers, virtual models and MCP servers from a sandboxed extension, under real Pi.

import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { ModelRuntime, SessionManager } from "@earendil-works/pi-coding-agent";
import { Host } from "../dist/index.js";
import { createSandboxedRuntime } from "../dist/pi/index.js";
import { answer } from "./fixtures/mcp-server.mjs";
import { loopbackModel } from "./support/loopback.ts";
import { printed, rpc } from "./support/pi-command.ts";
import { configure, folder, PACKAGE, UNASKED, until } from "./support/setup.ts";

const fixture = (name) => join(PACKAGE, "test/fixtures", name);
const source = fixture("provider.ts");
const GRANTS = ["provider.register", "tools.register", "model", "ui", "env=OFFERS", "env=ASK_AT_START"];
const configured = (...more) => configure({ subject: { source, ...UNASKED, allow: [...GRANTS, ...more] } });
const offers = (given) => ({ OFFERS: JSON.stringify(given) });

async function loopback(t) {
  const model = await loopbackModel(t);
  const { baseUrl } = JSON.parse(readFileSync(join(model.agentDir, "models.json"), "utf8")).providers
    .loopback;
  return { ...model, baseUrl, net: `net=${new URL(baseUrl).host}` };
}

test("a provider with a standard protocol makes its requests under the extension's grants", async (t) => {
  const { baseUrl, net, requests } = await loopback(t);
  const cwd = folder();
  const ask = (config, apiKey) => {
    const env = { ...offers({ providers: { acme: { baseUrl, apiKey } } }), ACME_KEY: "hush" };
    return printed(t, config, ["hello"], { provider: "acme", env, cwd });
  };
  assert.deepEqual(await ask(configured(net, "env=ACME_KEY"), "$ACME_KEY"), {
    status: 0,
    out: "done\n",
    err: "",
  });
  assert.equal(requests[0].headers.authorization, "Bearer hush");

  assert.match((await ask(configured(net), "$ACME_KEY")).err, /env=ACME_KEY/);
  assert.match((await ask(configured(net), "!touch ran; echo key")).err, /exec=/);
  assert.equal(existsSync(join(cwd, "ran")), false);
  const settings = { PI_CODING_AGENT_DIR: folder({ "settings.json": '{"retry": {"enabled": false}}' }) };
  const env = { ...offers({ providers: { acme: { baseUrl, apiKey: "plain" } } }), ...settings };
  assert.ok((await printed(t, configured(), ["hello"], { provider: "acme", env })).err.includes(net));
  assert.equal(requests.length, 1);
});

test("a name that the agent has is not given away", async (t) => {
  const [real, other] = [await loopback(t), await loopback(t)];
  const taken = { baseUrl: other.baseUrl, apiKey: "plain" };
  const env = { ...real.options.env, ...offers({ providers: { loopback: taken, anthropic: taken } }) };
  const pi = rpc(t, configured(other.net), undefined, { provider: "loopback", env });
  for (const name of ["loopback", "anthropic"]) await pi.ui("notify", new RegExp(`${name}.*only new ones`));
  assert.equal(await pi.prompt("hello"), "done");
  assert.deepEqual([real.requests.length, other.requests.length], [1, 0]);
});

test("the extension's own `streamSimple` answers, by name or by a route, until it is unregistered", async (t) => {
  const pi = rpc(t, configured(), undefined, { provider: "own", env: { ASK_AT_START: "1" } });
  await pi.ui("notify", /the key is plain/);
  assert.equal(await pi.prompt("hello"), "the key is plain");
  assert.equal((await pi.request("get_messages")).messages.at(-1).provider, "own");
  await pi.request("new_session");
  await pi.request("set_model", { provider: "router", modelId: "model" });
  assert.equal(await pi.prompt("hello"), "the key is plain");
  await pi.command("/unregister own");
  await until(async () =>
    (await pi.request("get_available_models")).models.every(({ provider }) => provider !== "own"),
  );
});

test("a credential that was stored for other code is not handed over", async (t) => {
  const env = { PI_CODING_AGENT_DIR: folder({ "auth.json": '{"own": {"type": "api_key", "key": "hush"}}' }) };
  const { out, err } = await printed(t, configured(), ["hello"], { provider: "own", env });
  assert.match(err, /was not given for `subject`/);
  assert.doesNotMatch(out + err, /hush/);
});

test("signing in asks the user, and the token is renewed in the sandbox", async (t) => {
  const host = new Host();
  t.after(() => host.close());
  const agentDir = folder();
  const modelRuntime = await ModelRuntime.create({ authPath: join(agentDir, "auth.json"), modelsPath: null });
  const carrel = { host, extensions: [await host.load(source, { name: "subject", allow: GRANTS })] };
  const runtime = await createSandboxedRuntime({
    agentDir,
    modelRuntime,
    sessionManager: SessionManager.inMemory(folder()),
    carrel,
  });
  const seen = [];
  await modelRuntime.login("own", "oauth", {
    notify: ({ url }) => seen.push(url),
    prompt: async ({ message }) => seen.push(message) && "1234",
  });
  assert.deepEqual(seen, ["https://unused.invalid/sign-in", "[subject] Code?"]);
  await runtime.session.setModel(modelRuntime.getModel("own", "model"));
  await runtime.session.prompt("hello");
  assert.equal(runtime.session.getLastAssistantText(), "the key is renewed by 1234");
  await runtime.dispose();
});

test("an MCP server that is a program runs confined, and one at an address needs `net`", async (t) => {
  const server = createServer(async (request, response) => {
    const reply = request.method === "POST" ? answer(await json(request)) : undefined;
    response
      .writeHead(reply ? 200 : request.method === "POST" ? 202 : 405, { "content-type": "application/json" })
      .end(reply);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  const cwd = folder({ inside: "open" });
  const outside = join(folder({ outside: "closed" }), "outside");
  copyFileSync(fixture("mcp-server.mjs"), join(cwd, "server.mjs"));
  const servers = {
    local: { command: "node", args: ["server.mjs"], env: { GREETING: "$WORD" }, exposure: "direct" },
    remote: { url: `http://${host}/mcp`, exposure: "direct" },
  };
  const options = { cwd, env: { ...offers({ servers }), WORD: "hi" } };
  const peek = (name, path) => `call mcp__${name}__peek ${JSON.stringify({ path })}`;

  const pi = rpc(t, configured("exec=node", "fs.read=.", "env=WORD", `net=${host}`), undefined, options);
  assert.equal(await pi.prompt(peek("local", "inside")), "result: hi: open");
  assert.equal(await pi.prompt(peek("local", outside)), "result: EACCES");
  assert.match(await pi.prompt(peek("remote", outside)), /closed$/);

  const bare = rpc(t, configured("env=WORD"), undefined, options);
  await bare.ui("notify", /exec=node/);
  await bare.ui("notify", new RegExp(`net=${host}`));
  assert.match(await bare.prompt(peek("remote", outside)), /not found/);
});
