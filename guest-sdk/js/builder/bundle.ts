// Links the extension, its dependencies and the parts of Pi that it uses into the body of one
// function. Each instance calls that function, so none of this code runs in the build.

import { resolve } from "node:path";
import {
  type BuildFailure,
  type BuildOptions,
  type BuildResult,
  build,
  type Message,
  type Plugin,
  type TransformResult,
  transform,
} from "esbuild";
import { fromMessages } from "./errors.ts";
import { type Loading, loader } from "./loader.ts";
import type { Source } from "./package.ts";
import { HELPERS, INSTALLED, piModule, SDK } from "./pi-packages.ts";
import { PROVIDED, resolver } from "./resolver.ts";

export interface Bundle {
  /** A module whose default export is the function. */
  code: string;
  sourceMap: { sources: string[]; mappings: string };
  /** The files that have code in it. */
  files: string[];
  /** The typebox modules that it expects in the snapshot. */
  libraries: string[];
  texts: Map<string, string>;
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
  // The engine cannot load modules at run time, so `import()` becomes `require`.
  supported: { "dynamic-import": false },
} satisfies BuildOptions;

/** Lowering these lets src/runtime/rejections.ts see every promise. */
export const LOWERED = {
  ...ENGINE_OPTIONS.supported,
  "async-await": false,
  "async-generator": false,
  "for-await": false,
};

/** Replaces esbuild's helper for async functions with the one in src/runtime/async.ts. */
export function withOurAsync(code: string): string {
  return code.replace(
    /\bvar __async\b/,
    "var __async = (self, args, body) => carrelAsync(self, args, body), __spare",
  );
}

const OPENING = "export default function (carrelSandbox, require) {";
/** Has esbuild's interop helper ask the sandbox first; see `namespace` in src/runtime/lenient.ts. */
const INTEROP =
  "var __toESM = (module, node) => carrelSandbox.namespace(module) ?? __copyToESM(module, node), __copyToESM = ";

const LIBRARY = new RegExp(`^${PROVIDED}:carrelSandbox\\.library\\("(.*)"\\)$`);

type HelperName = keyof typeof HELPERS;

/** Modules of our own making: the first import of the bundle, and one for each helper. */
function generated(helpers: HelperName[]): Plugin {
  const loaders = helpers.map((name) => `${name}: () => require("carrel:helper/${name}")`);
  const sources: Record<string, string> = {
    "carrel:helpers": helpers.length > 0 ? `carrelSandbox.provideHelpers({ ${loaders} });` : "",
  };
  for (const name of helpers) {
    sources[`carrel:helper/${name}`] = `export { ${HELPERS[name].exports} } from "${HELPERS[name].module}";`;
  }
  return {
    name: "generated",
    setup(plugin) {
      plugin.onResolve({ filter: /^carrel:helper/ }, ({ path }) => ({ path, namespace: "generated" }));
      plugin.onLoad({ filter: /./, namespace: "generated" }, ({ path }) => ({ contents: sources[path] }));
    },
  };
}

function entrySource({ entries, inputs }: Source): string {
  const imports = entries.map((path, index) => `import * as entry${index} from ${JSON.stringify(path)};`);
  const list = entries.map(
    (path, index) => `{ file: ${JSON.stringify(inputs.name(path))}, exported: entry${index}.default }`,
  );
  return `import "carrel:helpers"; ${imports.join(" ")} carrelSandbox.entries = [${list}];`;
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
    all.some((text) => HELPERS[name].words.test(text)),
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
async function link(
  source: Source,
  loading: Loading,
  plugins: Plugin[],
): Promise<BuildResult<{ write: false; metafile: true }>> {
  for (;;) {
    const result = await build({
      ...ENGINE_OPTIONS,
      stdin: { contents: entrySource(source), resolveDir: source.inputs.root },
      absWorkingDir: source.inputs.root,
      outfile: "bundle.js",
      platform: "node",
      sourcemap: "inline",
      sourcesContent: false,
      metafile: true,
      logLimit: 0,
      banner: { js: OPENING },
      footer: { js: "}" },
      plugins: [...plugins, loader(loading)],
    }).catch((failure: BuildFailure) => {
      if (!failure.errors) throw failure;
      if (!noteMissingExports(loading, failure.errors)) throw fromMessages(failure.errors);
    });
    if (result && !noteMissingExports(loading, result.warnings)) return result;
  }
}

/** This is a pass of its own because a top-level `await` can be lowered only inside the function. */
function lower(code: string): Promise<TransformResult> {
  const { target } = ENGINE_OPTIONS;
  const options = { target, supported: LOWERED, sourcemap: "external", sourcesContent: false } as const;
  // The function is async only if it has to be.
  return transform(code, options).catch(() => transform(code.replace("function", "async function"), options));
}

export async function bundle(source: Source, warnings: Set<string>): Promise<Bundle> {
  const { inputs } = source;
  const loading: Loading = { inputs, texts: new Map(), missingExports: new Map() };
  const resolving = resolver(inputs, warnings);
  // What is linked of Pi depends on the words in all of the author's files, so those come first.
  await link(source, loading, [generated([]), WITHOUT_PI, resolving]);
  const helpers = mentionedHelpers(loading.texts.values());
  const { outputFiles, metafile } = await link(source, loading, [generated(helpers), resolving]);
  const used = Object.entries(metafile.outputs["bundle.js"].inputs)
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
    .map(([name]) => name);
  // esbuild labels each module with its path, and ours would show where the user's cache is.
  const ourPaths = [INSTALLED, SDK]
    .map((folder) => `${inputs.name(folder)}/`)
    .filter((path) => path.includes("/node_modules/") || path.includes("/sdk-"));
  const { code, map } = await lower(outputFiles[0].text.replace(/^var __toESM = /m, INTEROP));
  return {
    code: ourPaths.reduce((text, path) => text.replaceAll(path, ""), withOurAsync(code)),
    sourceMap: JSON.parse(map),
    files: used
      .filter((name) => !/^(provided|generated):|^<stdin>$/.test(name))
      .map((name) => resolve(inputs.root, name)),
    libraries: used.flatMap((name) => LIBRARY.exec(name)?.[1] ?? []),
    texts: loading.texts,
  };
}
