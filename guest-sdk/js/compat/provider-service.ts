// A stand-in, on loopback, for the services of Pi's provider examples. It writes its address to
// ./service-url, and what it is sent to ./service-log.

import { appendFileSync, renameSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

const WORDS = ["From the ", "service."];
const usage = { input_tokens: 12, output_tokens: 3 };

const MESSAGES = [
  { type: "message_start", message: { id: "reply", role: "assistant", content: [], usage } },
  { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
  ...WORDS.map((text) => ({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } })),
  { type: "content_block_stop", index: 0 },
  { type: "message_delta", delta: { stop_reason: "end_turn" }, usage },
  { type: "message_stop" },
];

const item = { type: "message", id: "item", role: "assistant", content: [] };
const RESPONSES = [
  { type: "response.output_item.added", output_index: 0, item },
  ...WORDS.map((delta) => ({ type: "response.output_text.delta", output_index: 0, delta })),
  {
    type: "response.output_item.done",
    output_index: 0,
    item: { ...item, content: [{ type: "output_text", text: WORDS.join("") }] },
  },
  { type: "response.completed", response: { id: "reply", status: "completed", usage } },
];

const server = createServer(async (request, response) => {
  const { url = "", headers } = request;
  const { model, system, messages, input, tools } = (await json(request)) as Record<string, unknown>;
  const keys = [headers.authorization, headers["x-api-key"], headers["x-gitlab-realm"]];
  appendFileSync("service-log", `${JSON.stringify({ url, keys, model, system, messages, input, tools })}\n`);
  if (url.endsWith("/direct_access")) {
    response.end(JSON.stringify({ token: "direct", headers: { "x-gitlab-realm": "test" } }));
    return;
  }
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of url.endsWith("/responses") ? RESPONSES : MESSAGES)
    response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  response.end();
});

server.listen(0, "127.0.0.1", () => {
  writeFileSync("service-url.new", `http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  renameSync("service-url.new", "service-url");
});
