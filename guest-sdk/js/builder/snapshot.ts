// Makes the component: the engine, with the SDK already run and the extension's bundle compiled.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { componentize } from "componentize-qjs";
import { build } from "esbuild";
import { nodePlugin, nodePrelude } from "../src/node/link.ts";
import { BUNDLE_FILE, type SourceTable } from "../src/runtime/trace.ts";
import { type Bundle, ENGINE_OPTIONS, LOWERED, withOurAsync } from "./bundle.ts";
import { BuildError } from "./errors.ts";
import { withOneMemory } from "./one-memory.ts";
import { SDK } from "./pi-packages.ts";
import { librarySource } from "./typebox.ts";

function entrySource({ code, libraries }: Bundle, table: SourceTable): string {
  const provided = libraries.map((specifier, index) => librarySource(specifier, index, code));
  return `
    import "./src/runtime/async.ts";
    ${nodePrelude(code)}
    import { createGuest } from "./src/guest.ts";
    import { leaveHeadroom } from "./src/runtime/heap.ts";
    import { installTraces } from "./src/runtime/trace.ts";
    import { provideLibrary } from "./src/sandbox.ts";
    import bundle from "./${BUNDLE_FILE}";
    ${provided.join("\n")}
    installTraces(${JSON.stringify(table)});
    export const guest = createGuest(bundle);
    leaveHeadroom();`;
}

export async function snapshot(bundle: Bundle, table: SourceTable): Promise<Uint8Array> {
  const { outputFiles } = await build({
    ...ENGINE_OPTIONS,
    supported: LOWERED,
    stdin: { contents: entrySource(bundle, table), resolveDir: SDK },
    absWorkingDir: SDK,
    platform: "browser",
    minifyWhitespace: true,
    external: ["carrel:*", "wasi:*", `./${BUNDLE_FILE}`],
    plugins: [nodePlugin()],
  });
  // The engine may read this folder while it takes the snapshot, and nothing else.
  const folder = mkdtempSync(join(tmpdir(), "carrel-build-"));
  try {
    const jsPath = join(folder, "carrel-sdk.js");
    const jsSource = withOurAsync(outputFiles[0].text);
    writeFileSync(jsPath, jsSource);
    writeFileSync(join(folder, BUNDLE_FILE), bundle.code);
    const options = { witPath: join(SDK, "wit"), jsSource, jsPath, moduleRoot: folder };
    return withOneMemory((await componentize(options)).component);
  } catch (error) {
    throw new BuildError(`the JavaScript engine refused the code: ${(error as Error).message}`);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
