// A scripted model, on a loopback server that speaks OpenAI's chat protocol. Pi reaches it through a
// real provider, so provider events fire, and what the model was sent can be compared.

import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Reply } from "./scenario.ts";

export interface Model {
  url: string;
  replies: Reply[];
  /** Replies for another conversation, such as a subagent's, by a text in its user's messages. */
  asides: Map<string, Reply[]>;
  requests: unknown[];
  close(): void;
}

function answer(response: ServerResponse, reply: Exclude<Reply, { hold: true }>, number: number): void {
  const isText = typeof reply === "string";
  const delta = isText
    ? { content: reply }
    : {
        tool_calls: [
          {
            index: 0,
            id: `call_${number}`,
            type: "function",
            function: { name: reply.tool, arguments: JSON.stringify(reply.input) },
          },
        ],
      };
  const chunks = [
    { choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
    {
      choices: [{ index: 0, delta: {}, finish_reason: isText ? "stop" : "tool_calls" }],
      usage: { prompt_tokens: 1200, completion_tokens: 30 },
    },
  ];
  response.sendDate = false;
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const chunk of chunks)
    response.write(`data: ${JSON.stringify({ id: `reply_${number}`, ...chunk })}\n\n`);
  response.end("data: [DONE]\n\n");
}

export async function startModel(): Promise<Model> {
  const replies: Reply[] = [];
  const asides = new Map<string, Reply[]>();
  const requests: unknown[] = [];
  const server = createServer(async (request, response) => {
    const { model, messages, tools, reasoning_effort, temperature } = (await json(request)) as Record<
      string,
      unknown
    >;
    requests.push({
      model,
      messages,
      tools,
      reasoning_effort,
      temperature,
      header: request.headers["x-extension"],
    });
    const asked = JSON.stringify((messages as { role: string }[]).filter(({ role }) => role === "user"));
    const [, queue = replies] =
      [...asides].find(([text, left]) => left.length > 0 && asked.includes(text)) ?? [];
    const reply = queue.shift() ?? "Done.";
    if (typeof reply === "string" || "tool" in reply) answer(response, reply, requests.length);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    replies,
    asides,
    requests,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
