// Gives the engine the source of each ES module that is not in the snapshot.

import { supplied } from "./bundled.ts";
import { readEmbedded, readText, requireRunnable, resolveFile } from "./files.ts";
import { CODE, chunkFile, SDK_MODULE } from "./layout.ts";
import { MODULE_SYNTAX, requireFile } from "./require.ts";

const PRELUDE = `import { carrelSandbox as carrelSandbox$ } from "${SDK_MODULE}";`;

const quote = JSON.stringify;

/** A module with a value that `require` gives as its default export, and that value's members. */
function standIn(name: string, exports: unknown): string {
  const keys = Object.keys(Object(exports)).filter((key) => key !== "default" && key.isWellFormed());
  const members = keys.map(
    (key, index) => `const m${index} = all[${quote(key)}]; export { m${index} as ${quote(key)} };`,
  );
  const all = `const all = carrelSandbox$.meta("/").require(${quote(name)});`;
  return `${PRELUDE}${all} export default all; ${members.join("")}`;
}

/** A file that the builder never saw, or a module that such a file imports. */
function otherSource(name: string): string {
  const exports = supplied(name);
  if (exports) return standIn(name, exports);
  const path = resolveFile(name.replace(/\?[^/]*$/, ""), "/");
  requireRunnable(path);
  const text = /\.(json|cjs)$/.test(path) ? undefined : readText(path);
  if (text === undefined || !(path.endsWith(".mjs") || MODULE_SYNTAX.test(text))) {
    return standIn(path, requireFile(path));
  }
  // On the first line, so that the others keep their numbers.
  const meta = `Object.assign(import.meta, carrelSandbox$.meta(${quote(path)}));`;
  return `${PRELUDE}${meta}${text.replace(/^#!/, "//")}`;
}

export function sourceOf(name: string): Uint8Array {
  // The builder has put the zero byte after a chunk.
  if (name.startsWith(CODE)) return readEmbedded(chunkFile(name.slice(CODE.length)));
  return new TextEncoder().encode(`${otherSource(name)}\0`);
}
