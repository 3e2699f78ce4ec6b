// Tools that are still coming, as from an MCP server that an extension is connecting to.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Offer } from "../../types.ts";
import type { Binding } from "../binding.ts";
import { listOf, textOf } from "./checks.ts";

/** As long as Pi holds the first prompt for its own MCP servers. */
const STARTUP_WAIT_MS = 10_000;

/** Pi's tool through which the model reaches tools of each exposure. */
const DISCOVERY: Record<string, string> = { codemode: "codemode", deferred: "tool_search" };

/** Gives the function that ends it. */
export function declarePending(binding: Binding, { name, definition }: Offer): () => void {
  const { pi } = binding;
  const exposures = listOf(definition.exposures ?? [], "`exposures`");
  const optional = (field: string): string | undefined =>
    definition[field] ? textOf(definition[field], `\`${field}\``) : undefined;
  const ready = Promise.withResolvers<void>();
  const namespace = { name, description: optional("description"), instructions: optional("instructions") };
  pi.registerPendingNamespace(namespace, ready.promise);
  if (binding.running) activateDiscovery(pi, exposures);
  const stopWaiting = pi.on("before_agent_start", async () => {
    if (!exposures.includes("direct")) return;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, STARTUP_WAIT_MS);
      void ready.promise.then(() => clearTimeout(timer)).then(resolve);
    });
    exposures.length = 0;
  });
  return () => {
    if (!binding.isStale) stopWaiting();
    ready.resolve();
  };
}

/** As Pi does for its own servers. These tools reach no others than the session could call already. */
function activateDiscovery(pi: ExtensionAPI, exposures: unknown[]): void {
  const active = pi.getActiveTools();
  const wanted = Object.keys(DISCOVERY)
    .filter((each) => exposures.includes(each))
    .map((each) => DISCOVERY[each]);
  const added = pi
    .getAllTools()
    .filter(({ name, reachesTools }) => reachesTools && wanted.includes(name) && !active.includes(name));
  if (added.length > 0) pi.setActiveTools([...active, ...added.map(({ name }) => name)]);
}
