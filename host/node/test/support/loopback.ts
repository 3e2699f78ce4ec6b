// A model behind HTTP on this machine, for tests of what is really sent.

import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { folder } from "./setup.ts";

export async function loopbackModel(t) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ headers: request.headers, body: JSON.parse(await text(request)) });
    const choices = [{ index: 0, delta: { content: "done" }, finish_reason: "stop" }];
    response.setHeader("content-type", "text/event-stream");
    response.end(`data: ${JSON.stringify({ choices })}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const provider = {
    baseUrl: `http://127.0.0.1:${server.address().port}/v1`,
    api: "openai-completions",
    apiKey: "none",
    models: [{ id: "model", reasoning: true }],
  };
  const agentDir = folder({
    "models.json": JSON.stringify({ providers: { loopback: provider } }),
    "settings.json": JSON.stringify({ cacheWarming: "off", retry: { enabled: false }, quietStartup: true }),
  });
  return {
    requests,
    agentDir,
    /** For Pi's command. */
    options: { provider: "loopback", env: { PI_CODING_AGENT_DIR: agentDir } },
    /** The last message of each request. */
    heard: () => requests.map(({ body }) => body.messages.at(-1).content[0].text),
  };
}
