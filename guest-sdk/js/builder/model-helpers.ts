// The parts of Pi for subagents, providers and MCP servers. Each is linked only into an extension whose
// source has its words, and is loaded on first use.

import { fileURLToPath } from "node:url";
import { helperOf, PROTOCOLS } from "../src/linked/protocol-names.ts";

interface Helper {
  module: string;
  words: RegExp;
  exports: string[];
}

/** The resolver finds files of ours as views of Pi's modules, so each of these gets such a name. */
export const LINKED_VIEWS: Record<string, string> = {};

/** The specifier of a file in src/linked. */
function linked(file: string): string {
  const specifier = `@earendil-works/pi-coding-agent/linked/${file}`;
  LINKED_VIEWS[specifier] = fileURLToPath(new URL(`../src/linked/${file}`, import.meta.url));
  return specifier;
}

export const SESSIONS_MODULE: string = linked("pi-sessions.ts");
export const SETTINGS_MODULE: string = linked("pi-settings.ts");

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
