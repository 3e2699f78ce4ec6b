// The parts of Pi for subagents, providers and MCP servers. Each is linked only into an extension whose
// source has its words, and is loaded on first use.

import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import { helperOf, PROTOCOLS } from "../src/linked/protocol-names.ts";

interface Helper {
  module: string;
  words: RegExp;
  exports: string[];
}

const PI_DIST = fileURLToPath(new URL(".", import.meta.resolve("@earendil-works/pi-coding-agent")));

/** The specifier of a file in src/linked. The resolver takes a path from Pi's `dist` folder. */
export function linked(file: string): string {
  return `pi:${relative(PI_DIST, fileURLToPath(new URL(`../src/linked/${file}`, import.meta.url)))}`;
}

export const SESSION_NAMES: string[] = [
  "AgentSession",
  "createAgentSession",
  "createExtensionRuntime",
  "DefaultResourceLoader",
  "ModelRuntime",
];

/** Code that only compares a model's protocol with a name makes no request in it. */
function protocol([name, functions]: [string, string]): [string, Helper] {
  const words = new RegExp(
    `\\b(${functions})\\b|(?:\\bapi\\w*"?\\s*[:=]|\\breturn|\\?\\??|\\|\\|)\\s*["']${name}["']`,
    "i",
  );
  const module = `@earendil-works/pi-ai/api/${name}`;
  return [helperOf(name), { module, words, exports: ["stream", "streamSimple"] }];
}

export const MODEL_HELPERS = {
  modelStreams: {
    module: linked("streams.ts"),
    words: /\bstream(Simple)?\s*[(,}]|\bcreateAgentSession\b|\bModelRuntime\./,
    exports: ["createAssistantMessageEventStream", "parseStreamingJson"],
  },
  sessions: {
    module: linked("session/index.ts"),
    // Their names alone may be those of types.
    words:
      /\bcreate(AgentSession|ExtensionRuntime)\b|\b(AgentSession|ModelRuntime)\??\.\w|\bnew (\w+\.)?DefaultResourceLoader\b/,
    exports: SESSION_NAMES,
  },
  piCommand: {
    module: linked("pi-command.ts"),
    words: /--mode\b|--print\b|["'`]-p["'`]|\bpi -p\b/,
    exports: ["PiCommand"],
  },
  providers: {
    module: linked("provider/index.ts"),
    words: /\.registerProvider\b/,
    exports: ["find", "getApiProvider", "register", "serve", "unregister"],
  },
  virtualModels: {
    module: linked("provider/virtual.ts"),
    words: /\.(un)?registerVirtualModel\b/,
    exports: ["register", "serve", "unregister"],
  },
  mcp: {
    module: linked("mcp.ts"),
    words: /\.registerMcpServer\b/,
    exports: ["list", "register", "unregister"],
  },
  ...Object.fromEntries(Object.entries(PROTOCOLS).map(protocol)),
} satisfies Record<string, Helper>;
