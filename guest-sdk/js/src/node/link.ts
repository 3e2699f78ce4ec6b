// Runs in the builder, not in the guest: decides which parts of Node go into a component.

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Plugin } from "esbuild";
import { MISSING_MODULES, MODULES, PARTS, PREFIXED_ONLY } from "./table.ts";

/** The name, without `node:`, of the built-in module that `specifier` means, supported or not. */
export function builtinName(specifier: string): string | undefined {
  if (specifier.startsWith("node:")) return specifier.slice("node:".length);
  const known = Object.hasOwn(MODULES, specifier) || Object.hasOwn(MISSING_MODULES, specifier);
  return known && !PREFIXED_ONLY.includes(specifier) ? specifier : undefined;
}

const FOLDER = fileURLToPath(new URL(".", import.meta.url));

function moduleSource(name: string): string {
  const quoted = JSON.stringify(name);
  const [file, member = "default"] = (Object.hasOwn(MODULES, name) && MODULES[name]?.split("#")) || [];
  const value = file
    ? `require("./modules/${file}.ts").${member}`
    : `require("./support/missing.ts").missingModule(${quoted}, ${JSON.stringify(MISSING_MODULES[name])})`;
  return `module.exports = require("./registry.ts").register(${quoted}, ${value});`;
}

/** As it loads, Node's formatter wants a URL class, though ours formats itself. */
function formatterSource(path: string): string {
  return `class URL {};${readFileSync(path, "utf8")}`;
}

/** Resolves each built-in module to what Node's `require` would give.  */
export function nodePlugin(): Plugin {
  return {
    name: "carrel-node",
    setup(build) {
      build.onResolve({ filter: /^carrel-node:/ }, ({ path }) =>
        build.resolve(`./${path.slice("carrel-node:".length)}.ts`, {
          resolveDir: FOLDER,
          kind: "import-statement",
        }),
      );
      build.onResolve({ filter: /^[a-z][\w:/-]*$/ }, ({ path, importer }) => {
        // readable-stream names two browser shims, for which there are real things here.
        if (importer.includes("/readable-stream/")) {
          if (path === "process/") return { path: "process", namespace: "node" };
          if (path === "abort-controller") return { path: `${FOLDER}web/abort.ts` };
        }
        const name = builtinName(path);
        return name === undefined ? undefined : { path: name, namespace: "node" };
      });
      build.onLoad({ filter: /node-inspect-extracted\/dist\// }, ({ path }) => ({
        contents: formatterSource(path),
      }));
      build.onLoad({ filter: /./, namespace: "node" }, ({ path }) => ({
        contents: moduleSource(path),
        resolveDir: FOLDER,
      }));
    },
  };
}

/**
 * Imports, for the top of the snapshot's entry, of whatever `code` mentions.
 *
 * It goes by words rather than by bindings, because `globalThis.fetch`, `fs["createReadStream"]` and
 * `createRequire(url)("os")` all reach something without importing it.
 */
export function nodePrelude(code: string): string {
  const names = new Set<string>();
  for (const match of code.matchAll(/(?:(\(|\bfrom|\bimport)\s*)?["'`]((?:node:)?[a-z][\w/]*)["'`]/g)) {
    const [, opening, specifier = ""] = match;
    const name = opening || specifier.startsWith("node:") ? builtinName(specifier) : undefined;
    if (name) names.add(name);
  }
  const parts = PARTS.filter(({ words, modules }) => {
    return words.test(code) && (modules?.some((name) => names.has(name)) ?? true);
  });
  return [
    "carrel-node:globals/core",
    ...parts.map(({ file }) => `carrel-node:${file}`),
    ...[...names].sort().map((name) => `node:${name}`),
  ]
    .map((specifier) => `import "${specifier}";\n`)
    .join("");
}
