// What a source brings into its snapshot.

import assert from "node:assert/strict";
import { test } from "node:test";
import { build } from "esbuild";
import { ENGINE_OPTIONS } from "../../builder/bundle.ts";
import { nodePlugin, nodePrelude } from "../../src/node/link.ts";

/** The npm packages that end up in the snapshot of `code`. */
async function packagesFor(code) {
  const stdin = { contents: nodePrelude(code), resolveDir: import.meta.dirname };
  const options = { stdin, metafile: true, external: ["carrel:*", "wasi:*"], plugins: [nodePlugin()] };
  const { metafile } = await build({ ...ENGINE_OPTIONS, ...options });
  return new Set(
    Object.keys(metafile.inputs).flatMap((file) => /node_modules\/((@[^/]+\/)?[^/]+)/.exec(file)?.[1] ?? []),
  );
}

test("a source that names nothing gets only what process needs", async () => {
  assert.deepEqual(await packagesFor("export default () => {}"), new Set(["path-browserify"]));
});

test("a heavy part is bundled only when the source names it", async () => {
  const parts = [
    ["readable-stream", 'import "node:fs"', "createReadStream"],
    ["minimatch", 'import "node:fs"; import "node:path"', "globSync"],
    ["pako", "globalThis.fetch", "DecompressionStream"],
    ["@noble/ciphers", 'require("crypto")', "createDecipheriv"],
    ["web-streams-polyfill", 'import "node:url"', "globalThis.fetch"],
    ["unicode-segmenter", "a.localeCompare(b)", "Intl.Segmenter"],
  ];
  for (const [name, without, word] of parts) {
    assert.equal((await packagesFor(without)).has(name), false, name);
    assert.equal((await packagesFor(`${without}; ${word}`)).has(name), true, name);
  }
});
