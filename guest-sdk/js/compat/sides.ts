// The three ways that a scenario is played: in Pi alone, through Carrel, and with no extension.

import { fileURLToPath } from "node:url";
import { BRIDGE, configure } from "./carrel.ts";
import type { Example } from "./examples.ts";
import { PATIENCE_MS, type Side } from "./play.ts";

/** What never comes is not worth a long wait. */
const BRIEFLY_MS = 500;

export function native({ path }: Example): Side {
  return { load: () => path, patienceMs: PATIENCE_MS };
}

export const EMPTY: Side = {
  load: () => fileURLToPath(new URL("./extensions/empty.js", import.meta.url)),
  patienceMs: BRIEFLY_MS,
  hasFlags: false,
};

export function sandboxed(example: Example, grants: string[]): Side {
  return {
    load(workspace) {
      configure(workspace, example, grants);
      return BRIDGE;
    },
    patienceMs: PATIENCE_MS,
    rewrites: [
      // Carrel labels what an extension shows with its name.
      [`[${example.name}] `, ""],
      // The extension's own files are a copy in the cache.
      [/\/[^\s<>"]*\/files\/sha256-\w+/g, example.path],
    ],
    label: `[${example.name}]`,
  };
}
