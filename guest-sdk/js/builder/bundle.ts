// Links the extension, its dependencies and the parts of Pi that it uses into ES modules. Each instance
// runs them, so none of this code runs in the build.

import { basename, resolve } from "node:path";
import {
  type BuildFailure,
  type BuildOptions,
  type BuildResult,
  build,
  type Message,
  type Metafile,
  type Plugin,
} from "esbuild";
import { MAIN, SDK_MODULE } from "../src/modules/layout.ts";
import { type Chunk, chunksOf, filesFor } from "./chunks.ts";
import { BuildError, fromMessages } from "./errors.ts";
import { type Loading, loader, portablePath } from "./loader.ts";
import { ModuleTable } from "./module-table.ts";
import type { Source } from "./package.ts";
import { HELPERS, piModule } from "./pi-packages.ts";
import { PROVIDED, resolver } from "./resolver.ts";

export interface Bundle {
  chunks: Chunk[];
  /** The files that have code in it. */
  files: string[];
  /** For each entry, the author's files that it imports, directly or not. */
  reached: string[][];
  /** The typebox modules that it expects in the snapshot. */
  libraries: string[];
  texts: Map<string, string>;
  /** What it needs among the embedded files: its later chunks, and the files that it resolves. */
  embedded: Map<string, Uint8Array>;
}

/** What both bundles need of esbuild to suit the engine. */
export const ENGINE_OPTIONS = {
  bundle: true,
  write: false,
  format: "esm",
  target: "es2024",
  logLevel: "silent",
  legalComments: "eof",
  // Pi ignores a project's compiler settings, and they may name files outside the package.
  tsconfigRaw: "{}",
} satisfies BuildOptions;

const OPENING = `import { carrelSandbox, require } from "./${basename(SDK_MODULE)}";`;
const LIBRARY = new RegExp(`^${PROVIDED}:carrelSandbox\\.library\\("(.*)"\\)$`);
const ENTRY = "carrel:entry/";

type HelperName = keyof typeof HELPERS;
type Linked = BuildResult<{ write: false; metafile: true }>;

/** Modules of our own making: the main one, and one for each entry and each helper. */
function generated({ entries, inputs }: Source, helpers: HelperName[], table?: ModuleTable): Plugin {
  const quote = JSON.stringify;
  const loaders = helpers.map((name) => `${name}: () => require("carrel:helper/${name}")`);
  const list = entries.map(
    (path, index) => `{ file: ${quote(inputs.name(path))}, load: () => import("${ENTRY}${index}") }`,
  );
  const sources: Record<string, string> = {
    "carrel:main": `import "carrel:table";
      ${helpers.length > 0 ? `carrelSandbox.provideHelpers({ ${loaders} });` : ""}
      carrelSandbox.entries = [${list}];`,
  };
  for (const [index, path] of entries.entries()) {
    sources[ENTRY + index] = `import * as entry from ${quote(path)}; export default entry.default;`;
  }
  for (const name of helpers) {
    sources[`carrel:helper/${name}`] = `export { ${HELPERS[name].exports} } from "${HELPERS[name].module}";`;
  }
  return {
    name: "generated",
    setup(plugin) {
      plugin.onResolve({ filter: /^carrel:(main$|table$|entry\/|helper\/)/ }, ({ path }) => ({
        path,
        namespace: "generated",
      }));
      plugin.onLoad({ filter: /./, namespace: "generated" }, async ({ path }) => ({
        contents: sources[path] ?? (await table?.source(plugin)) ?? "",
        resolveDir: inputs.root,
      }));
    },
  };
}

/** The file and name of an export that `message` says is missing, and that needs a stand-in. */
function missingExport({ text, location }: Message): [file: string, name: string] | undefined {
  const named = /^No matching export in "(.*)" for import "(.*)"$/.exec(text);
  if (named) return [named[1], named[2]];
  const member =
    /^Import "(.*)" will always be undefined because there is no matching export in "(.*)"$/.exec(text);
  // A member that is only looked at stays undefined, since that is how code tests for a feature.
  const isCalled =
    location &&
    Buffer.from(location.lineText)
      .toString("utf8", location.column + location.length)
      .startsWith("(");
  return member && isCalled ? [member[2], member[1]] : undefined;
}

/** Notes the missing exports among `messages`, and says whether any is new. */
function noteMissingExports({ inputs, missingExports }: Loading, messages: Message[]): boolean {
  let found = false;
  for (const [file, name] of messages.map(missingExport).filter((each) => each !== undefined)) {
    const path = resolve(inputs.root, file);
    const names = missingExports.get(path) ?? new Set();
    found ||= !names.has(name);
    missingExports.set(path, names.add(name));
  }
  return found;
}

function mentionedHelpers(texts: Iterable<string>): HelperName[] {
  const all = [...texts];
  return (Object.keys(HELPERS) as HelperName[]).filter((name) =>
    [HELPERS[name].words].flat().every((words) => all.some((text) => words.test(text))),
  );
}

/** Leaves Pi's packages out, for the pass that only finds the author's files. */
const WITHOUT_PI: Plugin = {
  name: "without-pi",
  setup(plugin) {
    plugin.onResolve({ filter: /^@/ }, ({ path }) => (piModule(path) ? { path, external: true } : undefined));
  },
};

/** Links again for as long as a pass finds missing exports, for which the next has stand-ins. */
async function link(loading: Loading, plugins: Plugin[], options: BuildOptions = {}): Promise<Linked> {
  for (;;) {
    const result = await build({
      ...options,
      ...ENGINE_OPTIONS,
      entryPoints: { [basename(MAIN, ".js")]: "carrel:main" },
      absWorkingDir: loading.inputs.root,
      outdir: ".",
      // Nothing is written.
      allowOverwrite: true,
      splitting: true,
      chunkNames: "[hash]",
      platform: "node",
      metafile: true,
      logLimit: 0,
      banner: { js: OPENING },
      plugins: [...plugins, loader(loading)],
    }).catch((failure: BuildFailure) => {
      if (!failure.errors) throw failure;
      if (!noteMissingExports(loading, failure.errors)) throw fromMessages(failure.errors);
    });
    if (result && !noteMissingExports(loading, result.warnings)) return result as Linked;
  }
}

/** Links again for as long as the modules in the table bring requests of their own. */
async function linkAll(
  source: Source,
  loading: Loading,
  table: ModuleTable,
  warnings: Set<string>,
): Promise<Linked> {
  for (;;) {
    const known = loading.requests.size;
    const helpers = mentionedHelpers(loading.texts.values());
    const plugins = [generated(source, helpers, table), resolver(source.inputs, warnings)];
    try {
      const linked = await link(loading, plugins, { sourcemap: "external", sourcesContent: false });
      if (loading.requests.size === known) return linked;
    } catch (error) {
      if (!(error instanceof BuildError) || table.isCautious || known === 0) throw error;
      table.isCautious = true;
      warnings.add(
        `a module that it may load cannot be bundled, and will fail if it is loaded: ${error.message}`,
      );
    }
  }
}

function reachedFrom(entry: string, { inputs: graph }: Metafile, { inputs, texts }: Loading): string[] {
  const reached = new Set([entry]);
  for (const name of reached) for (const { path } of graph[name]?.imports ?? []) reached.add(path);
  return [...reached].map((name) => resolve(inputs.root, name)).filter((path) => texts.has(path));
}

export async function bundle(source: Source, warnings: Set<string>): Promise<Bundle> {
  const { inputs, entries } = source;
  const loading: Loading = {
    inputs,
    texts: new Map(),
    missingExports: new Map(),
    requests: new Map(),
    loaded: new Map(),
  };
  // What is linked of Pi depends on the words in all of the author's files, so those come first.
  await link(loading, [generated(source, []), WITHOUT_PI, resolver(inputs, warnings)]);
  const table = new ModuleTable(loading);
  const { outputFiles, metafile } = await inputs.adding(() => linkAll(source, loading, table, warnings));
  const used = new Set(
    Object.values(metafile.outputs)
      .flatMap((output) => Object.entries(output.inputs))
      .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
      .map(([name]) => name),
  );
  const chunks = chunksOf(loading, outputFiles, metafile, (input) => input.startsWith(`generated:${ENTRY}`));
  const resolved = [...table.resolved].map(
    (path) => [portablePath(inputs, path), inputs.readAdded(path)] as const,
  );
  return {
    chunks,
    files: [...used]
      .filter((name) => !/^(provided|generated|lazy):/.test(name))
      .map((name) => resolve(inputs.root, name)),
    reached: entries.map((_, index) => reachedFrom(`generated:${ENTRY}${index}`, metafile, loading)),
    libraries: [...used].flatMap((name) => LIBRARY.exec(name)?.[1] ?? []),
    texts: loading.texts,
    embedded: new Map([...resolved, ...filesFor(chunks)]),
  };
}
