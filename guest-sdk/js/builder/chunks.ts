// esbuild cuts the bundle into chunks at each `import()`. Those that run when an instance starts are
// compiled into the snapshot. The rest stay text, and cost nothing until they are imported.

import { basename, resolve } from "node:path";
import { decode } from "@jridgewell/sourcemap-codec";
import type { Metafile, OutputFile } from "esbuild";
import { chunkFile, MAIN, tableFile } from "../src/modules/layout.ts";
import { NEEDS_FRAMES, withFollowedAwaits } from "./awaits.ts";
import { type Loading, portablePath } from "./loader.ts";
import { withOriginalNames } from "./names.ts";
import { INSTALLED, SDK } from "./pi-packages.ts";
import { sourceTable } from "./source-table.ts";

export interface Chunk {
  name: string;
  code: string;
  table: string;
  isInSnapshot: boolean;
}

/** Has esbuild's interop helper ask the sandbox first; see `namespace` in src/runtime/lenient.ts. */
const INTEROP =
  "var __toESM = (module, node) => carrelSandbox.namespace(module) ?? __copyToESM(module, node), __copyToESM = ";
/** An `import()` that top-level code waits for: esbuild indents every other, or has `=>` before it. */
const STARTING_IMPORT = /^(?!\s)(?:(?!=>).)*\bawait import\(.*/gm;
/** Reading a chunk would cost more than having it in the snapshot, up to this length. */
const SMALL_CHUNK = 1024;
/** The same for a source table. */
const SMALL_TABLE = 64 * 1024;

export function hasTableInSnapshot({ isInSnapshot, table }: Chunk): boolean {
  return isInSnapshot && table.length < SMALL_TABLE;
}

export function sourceMapOf(file: OutputFile): { sources: string[]; names: string[]; mappings: string } {
  return JSON.parse(file.text);
}

function inSnapshot(
  metafile: Metafile,
  codes: Map<string, string>,
  isEntry: (input: string) => boolean,
): Set<string> {
  const outputs = Object.entries(metafile.outputs).filter(([path]) => codes.has(basename(path)));
  const needs = new Map(
    outputs.map(([path, { imports }]) => [
      basename(path),
      imports
        .filter(({ kind, external }) => kind === "import-statement" && !external)
        .map((each) => basename(each.path)),
    ]),
  );
  const entries = outputs.filter(([, { entryPoint }]) => entryPoint && isEntry(entryPoint));
  const chosen = new Set([basename(MAIN), ...entries.map(([path]) => basename(path))]);
  for (const name of chosen) {
    const starting = codes.get(name)?.match(STARTING_IMPORT)?.join() ?? "";
    const awaited = [...starting.matchAll(/import\("\.\/([^"]+)"\)/g)].map(([, other]) => other);
    for (const other of [...(needs.get(name) ?? []), ...awaited]) if (codes.has(other)) chosen.add(other);
  }
  for (const [name, code] of codes) {
    if (code.length < SMALL_CHUNK && needs.get(name)?.every((other) => chosen.has(other))) chosen.add(name);
  }
  return chosen;
}

export function chunksOf(
  { inputs, texts }: Loading,
  outputFiles: OutputFile[],
  metafile: Metafile,
  isEntry: (input: string) => boolean,
): Chunk[] {
  const files = new Map(outputFiles.map((file) => [basename(file.path), file]));
  const codes = new Map(
    [...files].filter(([name]) => name.endsWith(".js")).map(([name, { text }]) => [name, text]),
  );
  const chosen = inSnapshot(metafile, codes, isEntry);
  const needsFrames = [...codes.values()].some((code) => NEEDS_FRAMES.test(code));
  // esbuild labels each module with its path, and ours would show where the user's cache is.
  const ourPaths = [INSTALLED, SDK]
    .map((folder) => `${inputs.name(folder)}/`)
    .filter((path) => path.includes("/node_modules/") || path.includes("/sdk-"));
  return [...codes].map(([name, printed]) => {
    const map = sourceMapOf(files.get(`${name}.map`) as OutputFile);
    const mappings = decode(map.mappings);
    const paths = map.sources.map((source) => resolve(inputs.root, decodeURIComponent(source)));
    const sources = paths.map((path) => (texts.has(path) ? portablePath(inputs, path) : ""));
    const named = withOriginalNames(printed, mappings, map.names).replace(/^var __toESM = /m, INTEROP);
    const code = ourPaths.reduce((text, path) => text.replaceAll(path, ""), named);
    return {
      name,
      code: needsFrames ? withFollowedAwaits(code) : code,
      table: sourceTable(sources, mappings, code.split("\n").length),
      isInSnapshot: chosen.has(name),
    };
  });
}

/** The embedded files that src/modules/loader.ts reads. The engine wants a zero byte after a source. */
export function filesFor(chunks: Chunk[]): [path: string, content: Uint8Array][] {
  const files: [string, Uint8Array][] = [];
  for (const chunk of chunks) {
    if (!chunk.isInSnapshot) files.push([chunkFile(chunk.name), Buffer.from(`${chunk.code}\0`)]);
    if (!hasTableInSnapshot(chunk)) files.push([tableFile(chunk.name), Buffer.from(chunk.table)]);
  }
  return files;
}
