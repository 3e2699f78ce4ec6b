// The official MCP conformance suite, against `carrel mcp --http`.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { PACKAGES } from "../driver.ts";
import { Home } from "../home.ts";

/** docs/mcp.md lists these. Every other scenario must pass. */
const NOT_OFFERED = /^(resources-|prompts-|tools-call-sampling$|completion-complete$|server-sse-polling$)/;

const home = new Home(["conformance"]);
const { url, token } = await home.serveHttp();

// The suite cannot send a token, so this adds it, and passes on all else as it is.
const proxy = createServer((incoming, outgoing) => {
  const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
  const onward = request(url, { method: incoming.method, headers }, (response) => {
    outgoing.writeHead(response.statusCode, response.headers).flushHeaders();
    response.pipe(outgoing);
  });
  onward.on("error", () => outgoing.destroy());
  outgoing.on("close", () => onward.destroy());
  incoming.pipe(onward);
});
await once(proxy.listen(0, "127.0.0.1"), "listening");
after(() => proxy.close().closeAllConnections());

test("MCP conformance", async (context) => {
  const results = join(home.path, "results");
  const args = [
    "server",
    "--url",
    `http://localhost:${proxy.address().port}/mcp`,
    "--suite",
    "all",
    "-o",
    results,
  ];
  const program = join(PACKAGES, "@modelcontextprotocol/conformance/dist/index.js");
  await once(execFile(process.execPath, [program, ...args], { env: home.env, cwd: home.project }), "close");

  const folders = readdirSync(results);
  assert.equal(folders.length, 32);
  for (const folder of folders) {
    const name = /^server-(.*)-\d{4}-\d\d-\d\dT/.exec(folder)[1];
    const checks = JSON.parse(readFileSync(join(results, folder, "checks.json"), "utf8"));
    const failed = checks.filter(({ status }) => status === "FAILURE" || status === "WARNING");
    if (NOT_OFFERED.test(name)) {
      context.diagnostic(`${name} is not offered, and ${failed.length > 0 ? "fails" : "passes"}`);
      continue;
    }
    await context.test(name, () => {
      assert.deepEqual(failed, []);
      assert(checks.some(({ status }) => status === "SUCCESS"));
    });
  }
});
