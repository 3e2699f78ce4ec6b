// The package's skills, prompts and themes, which Pi would find in its package.json.

import { place } from "../modules/place.ts";
import { isRefusal } from "../runtime/errors.ts";
import { on } from "./events.ts";

export function offerResources(resources: Record<string, string[]>): void {
  const lists = Object.entries(resources).filter(([, paths]) => paths.length > 0);
  try {
    on("resources_discover", () =>
      Object.fromEntries(lists.map(([kind, paths]) => [kind, paths.map((path) => place(path).filename)])),
    );
  } catch (error) {
    // The host has told the user, and the package's code runs without them.
    if (!isRefusal(error, "denied")) throw error;
  }
}
