// An MCP server with one tool. Run as a program, it speaks on its standard input and output.

import { createInterface } from "node:readline";

interface Message {
  id?: number | string;
  method: string;
  params?: { protocolVersion?: string; arguments?: Record<string, number> };
}

const NUMBER = { type: "number" };
const ADD = {
  name: "add",
  description: "Adds two numbers",
  inputSchema: { type: "object", properties: { a: NUMBER, b: NUMBER } },
};

/** Gives nothing for a notification. */
export function answerMcp(message: unknown): object | undefined {
  const { id, method, params } = message as Message;
  if (id === undefined) return undefined;
  const { a = 0, b = 0 } = params?.arguments ?? {};
  const serverInfo = { name: "sums", version: "1.0.0" };
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo },
    "tools/list": { tools: [ADD] },
    "tools/call": { content: [{ type: "text", text: `The sum is ${a + b}.` }] },
    ping: {},
  }[method];
  return {
    jsonrpc: "2.0",
    id,
    ...(result ? { result } : { error: { code: -32601, message: "no such method" } }),
  };
}

if (process.argv[1] === import.meta.filename) {
  for await (const line of createInterface({ input: process.stdin })) {
    const reply = answerMcp(JSON.parse(line));
    if (reply) console.log(JSON.stringify(reply));
  }
}
