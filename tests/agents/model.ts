// A model on loopback that makes the calls of a script, one for each request, and then stops.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import type { Call, Driver } from "./driver.ts";

/** A function runs when the model is asked, with the results so far, and gives the call. */
export type Step = Call | ((results: string[]) => Promise<Call>);

export async function startModel(driver: Driver, script: Step[]) {
  const steps = [...script];
  /** Everything that the agent sent, as text. */
  const heard: string[] = [];
  const turns = [];
  const server = createServer(async (request, response) => {
    const sent = await text(request);
    heard.push(sent);
    if (request.method !== "POST") return response.writeHead(404).end();
    const body = JSON.parse(sent);
    const isTurn = driver.isTurn(request.url, body);
    if (isTurn) turns.push(body);
    const step = isTurn ? steps.shift() : undefined;
    const call = typeof step === "function" ? await step(driver.results(body)) : step;
    const events = driver.answer(`call_${randomUUID().slice(0, 8)}`, call);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of events) {
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    heard,
    turns,
    close: () => server.close().closeAllConnections(),
  };
}
