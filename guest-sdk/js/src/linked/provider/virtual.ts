// The extension's virtual models, each of which chooses one of the agent's models for a request.

import type { ExtensionAPI, ModelRouteRequest } from "@earendil-works/pi-coding-agent";
import type { Serving } from "../../pi/offers.ts";

type Definition = Parameters<ExtensionAPI["registerVirtualModel"]>[0];

const { offers } = carrelSandbox.linking;
const registered = new Map<string, Definition>();

export function register(definition: Definition): void {
  const { provider, id, name, thinkingLevels, contextWindow, maxTokens, input } = definition;
  offers.setVirtualModel(`${provider}/${id}`, { name, thinkingLevels, contextWindow, maxTokens, input });
  registered.set(`${provider}/${id}`, definition);
}

export function unregister(provider: string, id: string): void {
  if (registered.delete(`${provider}/${id}`)) offers.setVirtualModel(`${provider}/${id}`);
}

/** The models in `route` come as names. */
export async function serve(
  { name, route }: { name: string; route: ModelRouteRequest },
  serving: Serving,
): Promise<object> {
  const definition = registered.get(name);
  if (!definition) throw new Error(`there is no virtual model named ${name}`);
  const ctx = serving.context();
  const available = ctx.modelRegistry.getAvailable();
  for (const holder of [route, route.previous, route.failed]) {
    if (!holder) continue;
    const { provider, id } = holder.model;
    holder.model = available.find((model) => model.provider === provider && model.id === id) ?? holder.model;
  }
  const { model, thinkingLevel, state } = await definition.route({ ...route, signal: serving.signal }, ctx);
  // Pi stores a state only if it is another object than the one that it gave.
  const keepsState = state === route.state;
  return { model: { provider: model.provider, id: model.id }, thinkingLevel, state, keepsState };
}
