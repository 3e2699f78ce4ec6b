// Makes the component: the engine, with the SDK already run and the extension's first chunks compiled.

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { decode } from "@jridgewell/sourcemap-codec";
import { componentize } from "componentize-qjs";
import { build, transform } from "esbuild";
import { CODE, SDK_MODULE } from "../src/modules/layout.ts";
import { nodePlugin, nodePrelude } from "../src/node/link.ts";
import { NEEDS_FRAMES, withFollowedAwaits } from "./awaits.ts";
import { type Bundle, ENGINE_OPTIONS } from "./bundle.ts";
import { type Chunk, hasTableInSnapshot, sourceMapOf } from "./chunks.ts";
import { withRightComparison } from "./comparison.ts";
import { BuildError } from "./errors.ts";
import { withHooks } from "./hooks.ts";
import { withOriginalNames } from "./names.ts";
import { withOneMemory } from "./one-memory.ts";
import { SDK } from "./pi-packages.ts";
import { librarySource } from "./typebox.ts";

async function sdkSource({ chunks, libraries }: Bundle, facts: object): Promise<string> {
  const codes = chunks.map(({ code }) => code);
  const all = codes.join("\n");
  const tables = chunks.filter(hasTableInSnapshot).map(({ name, table }) => [name, table]);
  const contents = `
    ${nodePrelude(all)}
    import { createGuest } from "./src/guest.ts";
    import { provideLibrary } from "./src/modules/bundled.ts";
    import { sourceOf } from "./src/modules/loader.ts";
    import { locator } from "./src/modules/source-table.ts";
    import { offerHooks } from "./src/runtime/hooks.ts";
    import { onRejection } from "./src/runtime/rejections.ts";
    import { installTraces, onBusy } from "./src/runtime/trace.ts";
    import { sandbox } from "./src/sandbox.ts";
    export { require } from "./src/modules/require.ts";
    export { leaveHeadroom } from "./src/runtime/heap.ts";
    export { sandbox as carrelSandbox };
    ${libraries.map((specifier, index) => librarySource(specifier, index, codes)).join("\n")}
    sandbox.facts = ${JSON.stringify(facts)};
    installTraces(locator(${JSON.stringify(Object.fromEntries(tables))}));
    offerHooks({ onBusy, onRejection, sourceOf });
    export const guest = createGuest();`;
  const { outputFiles } = await build({
    ...ENGINE_OPTIONS,
    stdin: { contents, resolveDir: SDK },
    absWorkingDir: SDK,
    outfile: "sdk.js",
    sourcemap: "external",
    sourcesContent: false,
    platform: "browser",
    external: ["carrel:*", "wasi:*"],
    plugins: [nodePlugin()],
  });
  const [map, { text }] = [sourceMapOf(outputFiles[0]), outputFiles[1]];
  const named = withOriginalNames(text, decode(map.mappings), map.names);
  // The SDK calls the extension back after its own awaits.
  const code = NEEDS_FRAMES.test(all) ? withFollowedAwaits(named) : named;
  return (await transform(code, { minifyWhitespace: true, legalComments: "eof" })).code;
}

/**
 * The modules that the engine runs in the build. The chunks are compiled and linked with the module
 * that imports them, but its first import throws, and so by the language's rules none of them runs.
 */
function buildModules(chunks: Chunk[]): Record<string, string> {
  return {
    "/stop.js": 'throw "stopped";',
    "/link.js": ["/stop.js", ...chunks.map(({ name }) => CODE + name)]
      .map((path) => `import ".${path}";`)
      .join(""),
    "/entry.js": `
      import { leaveHeadroom } from ".${SDK_MODULE}";
      export { guest } from ".${SDK_MODULE}";
      await import("./link.js").catch((error) => { if (error !== "stopped") throw error; });
      leaveHeadroom();`,
  };
}

/** `facts` becomes `sandbox.facts`. */
export async function snapshot(bundle: Bundle, facts: object): Promise<Uint8Array> {
  const chunks = bundle.chunks.filter(({ isInSnapshot }) => isInSnapshot);
  const modules: Record<string, string> = {
    ...buildModules(chunks),
    ...Object.fromEntries(chunks.map(({ name, code }) => [CODE + name, code])),
    [SDK_MODULE]: await sdkSource(bundle, facts),
  };
  // The engine may read this folder while it takes the snapshot, and nothing else.
  const folder = mkdtempSync(join(tmpdir(), "carrel-build-"));
  try {
    mkdirSync(join(folder, CODE), { recursive: true });
    for (const [path, code] of Object.entries(modules)) writeFileSync(join(folder, path), code);
    const { component } = await componentize({
      witPath: join(SDK, "wit"),
      jsSource: modules["/entry.js"],
      jsPath: join(folder, "entry.js"),
      moduleRoot: folder,
    }).catch((error: Error) => {
      throw new BuildError(`the JavaScript engine refused the code: ${error.message}`);
    });
    return withRightComparison(await withHooks(withOneMemory(component)));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
