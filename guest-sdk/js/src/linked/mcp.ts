// The extension's MCP servers. Pi's own client connects to them from the sandbox, so a server that is a
// program runs confined under `exec`, and one at an address passes `net`. Their tools are the extension's.

import { createMcpToolName, mcpNamespace } from "pi:../../pi-mcp/dist/index.js";
import { getMcpToolExposure, validateMcpServerConfig } from "pi:core/mcp-servers.js";
import { createDefaultTransport, McpServerConnection } from "pi:extensions/mcp/runtime.js";
import { createMcpToolDefinition, toToolExposure } from "pi:extensions/mcp/tools.js";
import type { ExtensionAPI, ToolDefinition, ToolNamespace } from "@earendil-works/pi-coding-agent";
import { revealVariables } from "./config-values.ts";

type Listed = ReturnType<ExtensionAPI["getMcpServers"]>[number];
type Config = Listed["config"];

const { api, offers, reportError, reportIgnored, unsupported, whenStarted } = carrelSandbox.linking;
const servers = new Map<string, Server>();

/** Signing in keeps tokens in the agent's folder, so a server that asks for it fails with its 401. */
class Connection extends McpServerConnection {
  get oauthUrl(): undefined {
    return undefined;
  }
}

class Server {
  readonly name: string;
  readonly config: Config;
  #connection: typeof McpServerConnection | undefined;
  #tools = new Map<string, ToolDefinition>();

  constructor(name: string, config: Config) {
    this.name = name;
    this.config = config;
  }

  connect(): void {
    const { name, config } = this;
    if (config.enabled === false || this.#connection || servers.get(name) !== this) return;
    revealVariables(Object.values(("url" in config ? config.headers : config.env) ?? {}));
    this.#connection = Reflect.construct(Connection, [
      {
        entry: { name, config },
        cwd: process.cwd(),
        createTransport: createDefaultTransport,
        onTools: () => this.#offerTools(),
      },
    ]);
    const ready: Promise<unknown> = this.#connection.getClient();
    ready.catch(
      (error) => this.#connection && reportError(error, `the MCP server ${name} did not connect: `),
    );
    const exposures = [config.exposure ?? "codemode", ...Object.values(config.toolExposure ?? {})];
    offers.declarePending(this.#namespace(), ready, exposures);
  }

  async close(): Promise<void> {
    const connection = this.#connection;
    this.#connection = undefined;
    await connection?.close();
  }

  /** Pi cannot forget a tool, but it can hide it. */
  hideTools(kept = new Map<string, ToolDefinition>()): void {
    for (const [name, tool] of this.#tools)
      if (!kept.has(name)) api().registerTool({ ...tool, exposure: "hidden" });
    this.#tools = kept;
  }

  #namespace(): ToolNamespace {
    const { name, config } = this;
    const instructions = this.#connection?.instructions;
    const description = config.description ?? instructions?.split("\n")[0];
    return { name: mcpNamespace(name), aliases: [name], description, instructions };
  }

  #offerTools(): void {
    const connection = this.#connection;
    if (!connection) return;
    const tools = new Map<string, ToolDefinition>();
    for (const tool of connection.tools) {
      const definition: ToolDefinition = createMcpToolDefinition({
        server: this.name,
        tool,
        name: createMcpToolName(this.name, tool.name, (name: string) => tools.has(name)),
        exposure: toToolExposure(getMcpToolExposure(this.config, tool.name)),
        namespace: this.#namespace(),
        timeoutMs: connection.timeoutMs,
        getClient: async () => connection,
        readableResources: () => false,
      });
      tools.set(definition.name, definition);
      api().registerTool(definition);
    }
    this.hideTools(tools);
    if (connection.hasResources)
      reportIgnored(`the resources of the MCP server ${this.name} are not offered`);
  }
}

export function register(name: string, given: Config): void {
  const config: Config | string = validateMcpServerConfig(name, given);
  if (typeof config === "string") throw new Error(`Invalid MCP server: ${config}`);
  if ("url" in config && (config.oauth || config.auth))
    throw unsupported(`Signing in to the MCP server ${name}`, "is not offered; give its token in `headers`");
  unregister(name);
  const server = new Server(name, structuredClone(config));
  servers.set(name, server);
  whenStarted(() => server.connect());
}

export function unregister(name: string): void {
  const server = servers.get(name);
  servers.delete(name);
  server?.hideTools();
  server?.close().catch(reportError);
}

export function list(): Listed[] {
  const extensionPath = carrelSandbox.entries[0].file;
  return [...servers.values()].map(({ name, config }) => ({
    name,
    config: structuredClone(config),
    extensionPath,
  }));
}

api().on("session_shutdown", async () => {
  await Promise.all([...servers.values()].map((server) => server.close()));
});
