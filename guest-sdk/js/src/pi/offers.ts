// Providers, virtual models, MCP servers and settings, as `pi` offers them. The work is in src/linked.

import * as namespaces from "carrel:extension/namespaces@1.0.0";
import * as providers from "carrel:extension/providers@1.0.0";
import * as settings from "carrel:extension/settings@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import type { ExtensionAPI, ExtensionContext, ToolNamespace } from "@earendil-works/pi-coding-agent";
import { isRefusal } from "../runtime/errors.ts";
import { callOn, wait } from "../runtime/imports.ts";
import { ownContext } from "../runtime/instance.ts";
import { toFailure } from "../runtime/report.ts";
import type { Call } from "./call.ts";
import { helper } from "./helpers.ts";
import { parse, stringify, stringifyOptional } from "./json.ts";

/** One call of the `provider` hook. */
export interface Serving {
  signal: AbortSignal;
  context(): ExtensionContext;
  reply(message: object): Promise<unknown>;
}

type Setter = (ctx: Context, name: string, definition: string | null) => void;

/** As in Pi, a registration that is refused is reported, and the rest of the extension runs. */
function set(hostFunction: Setter, name: string, definition: object | undefined): void {
  try {
    callOn(ownContext(), hostFunction, name, stringifyOptional(definition));
  } catch (error) {
    if (!isRefusal(error, "denied", "stale")) throw error;
  }
}

const served = new Set<string>();
const pending = new Map<string, { namespace: ToolNamespace; ready: Promise<void> }>();
let hasMcpServers = false;

export const offers = {
  serves: (provider: string): boolean => served.has(provider),
  setProvider(name: string, definition?: object): void {
    set(providers.setProvider, name, definition);
    if (definition) served.add(name);
    else served.delete(name);
  },
  setVirtualModel: (name: string, definition?: object): void =>
    set(providers.setVirtualModel, name, definition),
  /** `exposures` are those that the coming tools will have. */
  declarePending(namespace: ToolNamespace, ready: Promise<unknown>, exposures: string[] = []): void {
    const { name, description, instructions } = namespace;
    const entry = { namespace, ready: ready.then(() => {}) };
    set(namespaces.setPendingNamespace, name, { description, instructions, exposures });
    pending.set(name, entry);
    const end = (): void => {
      if (pending.get(name) !== entry) return;
      pending.delete(name);
      set(namespaces.setPendingNamespace, name, undefined);
    };
    entry.ready.then(end, end);
  },
};

/** What `pi` and `ctx.modelRegistry` both have. */
export const providerApi = {
  registerProvider: (provider: unknown, config?: unknown): void =>
    helper("providers", "registerProvider").register(provider as never, config as never),
  unregisterProvider(name: string): void {
    if (served.has(name)) helper("providers", "unregisterProvider").unregister(name);
  },
  registerVirtualModel: (model: unknown): void =>
    helper("virtualModels", "registerVirtualModel").register(model as never),
  unregisterVirtualModel: (provider: string, id: string): void =>
    helper("virtualModels", "unregisterVirtualModel").unregister(provider, id),
};

/** The agent's own registrations hold keys, so these see only the extension's. */
export const registeredProviders = {
  getRegisteredProviderIds: (): string[] => [...served],
  getRegisteredProviderConfig: (name: string): unknown =>
    served.has(name) ? helper("providers", "getRegisteredProviderConfig").find(name).config : undefined,
  getRegisteredNativeProvider(name: string): unknown {
    const found = served.has(name)
      ? helper("providers", "getRegisteredNativeProvider").find(name)
      : undefined;
    return found?.config ? undefined : found?.provider;
  },
};

export const offerApi = {
  ...providerApi,
  registerMcpServer(this: void, name, config) {
    hasMcpServers = true;
    helper("mcp", "pi.registerMcpServer").register(name, config);
  },
  unregisterMcpServer(name) {
    if (hasMcpServers) helper("mcp", "pi.unregisterMcpServer").unregister(name);
  },
  getMcpServers: () => [
    ...parse<never[]>(callOn(ownContext(), settings.getMcpServers)),
    ...(hasMcpServers ? helper("mcp", "pi.getMcpServers").list() : []),
  ],
  registerPendingNamespace: (namespace, ready) => offers.declarePending(namespace, ready),
  getPendingNamespaces: () => [...pending.values()],
  getSettings: (): never => parse(callOn(ownContext(), settings.getSettings)),
} satisfies Partial<ExtensionAPI>;

/** A provider's error is an answer for the agent to show, and no failure of the extension. */
export async function runProvider(
  call: Call,
  payload: { request: string; operation: string },
  context: () => ExtensionContext,
): Promise<object> {
  const serving: Serving = {
    signal: call.signal,
    context,
    reply: async (message) =>
      parse(await wait(providers.replyToAgent, { call: call.id }, payload.request, stringify(message))),
  };
  try {
    const server = helper(payload.operation === "route" ? "virtualModels" : "providers", "A provider");
    return { value: await server.serve(payload as never, serving) };
  } catch (error) {
    return { error: toFailure(error).message };
  }
}
