// What the builder knows about a package, and its guest needs to.

import type { Facts } from "../src/sandbox.ts";
import type { Bundle } from "./bundle.ts";
import { GUARDS } from "./generated/events.ts";
import { portablePath } from "./loader.ts";
import type { Source } from "./package.ts";
import { subscribedEvents } from "./subscriptions.ts";

/** If the events cannot be told, the one to hold is that which lets the agent act. */
async function guardsOf(files: string[], { texts }: Bundle): Promise<string[]> {
  const own = new Map([...texts].filter(([path]) => files.includes(path)));
  const events = own.size > 0 ? await subscribedEvents(own) : null;
  return events?.filter((event) => GUARDS.has(event)) ?? ["tool_call"];
}

export async function factsOf({ inputs, entries, resources }: Source, bundle: Bundle): Promise<Facts> {
  const facts: Facts = {};
  if (entries.length > 1)
    facts.guards = await Promise.all(bundle.reached.map((files) => guardsOf(files, bundle)));
  const place = (paths: string[]): string[] => paths.map((path) => portablePath(inputs, path));
  const { skills, prompts, themes } = resources;
  if (skills.length + prompts.length + themes.length > 0)
    facts.resources = { skillPaths: place(skills), promptPaths: place(prompts), themePaths: place(themes) };
  return facts;
}
