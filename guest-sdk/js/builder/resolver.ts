// Decides what each import in the extension's bundle means.

import { dirname, isAbsolute, join, resolve } from "node:path";
import type { OnResolveArgs, OnResolveResult, Plugin, PluginBuild } from "esbuild";
import { builtinName } from "../src/node/link.ts";
import { type Inputs, isWithin } from "./inputs.ts";
import {
  INSTALLED,
  PI,
  PI_PACKAGES,
  PI_VERSION,
  PURE_DEPENDENCIES,
  piModule,
  SDK,
  typeboxModule,
  VIEWS,
} from "./pi-packages.ts";

/** The namespace of modules whose path is their whole source: one call on `carrelSandbox`. */
export const PROVIDED = "provided";

/** The namespace of modules that stand between an `import()` and its target. */
const LAZY = "lazy";

type Request = Pick<OnResolveArgs, "path" | "kind" | "importer" | "resolveDir">;

const quote = JSON.stringify;
export const NATIVE = "is a native addon, which cannot run in the sandbox";
/** What esbuild tries after a path that has no extension, in order. */
const SUFFIXES = ["", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".json"];

export function isOurs(path: string): boolean {
  return isWithin(INSTALLED, path) ? !isWithin(join(PI, "examples"), path) : isWithin(join(SDK, "src"), path);
}

function provided(member: string, ...args: string[]): OnResolveResult {
  const path = `carrelSandbox.${member}(${args.map((each) => quote(each)).join(", ")})`;
  return { path, namespace: PROVIDED, sideEffects: false };
}

/** `require` and `import()` fail at once, so that code can fall back. A plain import fails on use. */
function absent({ path, kind }: OnResolveArgs, reason: string): OnResolveResult {
  return provided(kind === "import-statement" ? "missingModule" : "notFound", path, reason);
}

/** Asks esbuild, without coming back here. */
async function usual(
  build: PluginBuild,
  args: Request,
  path = args.path,
  resolveDir = args.resolveDir,
): Promise<string | undefined> {
  const found = await build.resolve(path, {
    kind: args.kind,
    importer: args.importer,
    resolveDir,
    pluginData: usual,
  });
  return found.errors.length === 0 && found.namespace === "file" && !found.external ? found.path : undefined;
}

const installedPaths = new Map<string, Promise<string | undefined>>();

/** One of Pi's packages or their dependencies. Pi's files ask for the same few hundreds of times. */
function installed(build: PluginBuild, args: Request, name: string, from = PI): Promise<string | undefined> {
  const path = installedPaths.get(name) ?? usual(build, { ...args, kind: "import-statement" }, name, from);
  installedPaths.set(name, path);
  return path;
}

/** Finds a package as Node would, noting each place where a nearer one could appear. */
function admitDependency(inputs: Inputs, specifier: string, from: string): void {
  const name = /^(@[^/]+\/)?[^/]+/.exec(specifier)?.[0] ?? specifier;
  for (let folder = from; ; folder = dirname(folder)) {
    const settings = join(folder, "node_modules", name, "package.json");
    if (inputs.exists(settings)) {
      inputs.admit(folder, name);
      inputs.read(settings);
      return;
    }
    if (folder === dirname(folder)) return;
  }
}

async function resolveSupplied(
  build: PluginBuild,
  args: OnResolveArgs,
): Promise<OnResolveResult | undefined> {
  const builtin = builtinName(args.path);
  if (builtin !== undefined) return provided("builtin", `node:${builtin}`);
  const typebox = typeboxModule(args.path);
  if (typebox) {
    const exists = await installed(build, args, typebox, SDK);
    return exists ? provided("library", typebox) : absent(args, "is not a part of typebox 1");
  }
  const name = piModule(args.path);
  if (!name) return undefined;
  // Pi's view of pi-ai is made from the plain package.
  const view = args.importer.endsWith("pi-ai-extension-view.js") ? undefined : VIEWS[name];
  const path = view ?? (await installed(build, args, name));
  return path ? { path, sideEffects: false } : absent(args, `is not a part of Pi ${PI_VERSION}`);
}

/** Pi's packages are one graph, so each file is marked as safe to drop when nothing in it is used. */
async function resolveInPi(build: PluginBuild, args: OnResolveArgs): Promise<OnResolveResult> {
  const reason = "is a part of Pi that only the agent runs";
  // What Pi loads on demand is providers' clients, terminal plumbing and rare grammars.
  if (args.kind !== "import-statement") return absent(args, reason);
  if (args.path.startsWith(".")) return { path: resolve(args.resolveDir, args.path), sideEffects: false };
  const path = PURE_DEPENDENCIES.test(args.path) ? await installed(build, args, args.path) : undefined;
  return path ? { path, sideEffects: false } : absent(args, reason);
}

/** Pi's loader also tries endings on what a package's `imports` map gives, where esbuild does not. */
async function withEnding(build: PluginBuild, args: Request): Promise<string | undefined> {
  for (const ending of [...SUFFIXES, ...SUFFIXES.map((suffix) => `/index${suffix}`)]) {
    const path = await usual(build, args, args.path + ending);
    if (path) return path;
  }
  return undefined;
}

/** The file that one of the author's requests means, if the build may read it. */
export async function findAuthors(
  build: PluginBuild,
  request: Request,
  inputs: Inputs,
): Promise<string | undefined> {
  try {
    if (!/^[./]/.test(request.path)) admitDependency(inputs, request.path, request.resolveDir);
  } catch {
    // It is a link out of the package, which a build treats as not installed unless it is imported.
    return undefined;
  }
  return (
    (await usual(build, request)) ?? (request.path.startsWith("#") ? withEnding(build, request) : undefined)
  );
}

async function resolveAuthors(
  build: PluginBuild,
  args: OnResolveArgs,
  inputs: Inputs,
  warnings: Set<string>,
): Promise<OnResolveResult | undefined> {
  const isPath = args.path.startsWith(".") || isAbsolute(args.path);
  try {
    if (!isPath) admitDependency(inputs, args.path, args.resolveDir);
  } catch (error) {
    // esbuild would point a thrown error at this file, and not at the import.
    return { errors: [{ text: (error as Error).message }] };
  }
  const path = await usual(build, args);
  if (isPath) {
    const base = resolve(args.resolveDir, args.path);
    for (const suffix of SUFFIXES) if (inputs.exists(base + suffix)) break;
  }
  if ((path ?? args.path).endsWith(".node")) return absent(args, NATIVE);
  // esbuild resolves it again, so as to keep what package.json says of the file.
  if (path) return undefined;
  const completed = args.path.startsWith("#") ? await withEnding(build, args) : undefined;
  if (completed) return { path: completed };
  if (args.kind !== "import-statement") return absent(args, "was not installed when the extension was built");
  if (isPath) return undefined;
  warnings.add(
    `${inputs.name(args.importer)} imports ${args.path}, which is not installed and will fail when used; run npm install`,
  );
  return absent(args, "was not installed when the extension was built; run npm install in its folder");
}

async function resolveAny(
  build: PluginBuild,
  args: OnResolveArgs,
  inputs: Inputs,
  warnings: Set<string>,
): Promise<OnResolveResult | undefined> {
  const ours = args.namespace !== "file" || isOurs(args.importer);
  if (ours && args.path.startsWith("pi:")) {
    return { path: join(PI, "dist", args.path.slice("pi:".length)), sideEffects: false };
  }
  const supplied = await resolveSupplied(build, args);
  if (supplied) return supplied;
  if (!ours) return resolveAuthors(build, args, inputs, warnings);
  return isWithin(PI_PACKAGES, args.importer) ? resolveInPi(build, args) : undefined;
}

/**
 * esbuild gives a chunk that is CommonJS only a default export. So each `import()` leads to a module
 * that imports the target in the usual way, and whose `then` answers with that.
 */
async function throughLazyModule(
  build: PluginBuild,
  args: OnResolveArgs,
  inputs: Inputs,
  found: OnResolveResult | undefined,
): Promise<OnResolveResult | undefined> {
  if (found?.errors) return found;
  const path = found?.path ?? (await usual(build, args));
  if (!path) return found;
  const name = found?.namespace === PROVIDED ? path : inputs.name(path);
  // By the ending, esbuild takes `default` to be all of a CommonJS module's exports, as Node does.
  const ending = /\.[cm]?tsx?$/.test(args.importer) ? ".js" : ".mjs";
  return { path: name + ending, namespace: LAZY, pluginData: { ...found, path } };
}

function lazySource({ path, namespace }: OnResolveResult): string {
  // A module that is not there must fail each `import()` of it.
  if (namespace === PROVIDED && path?.startsWith("carrelSandbox.notFound(")) {
    return `export const then = () => ${path};`;
  }
  return `import * as all from ${quote(path)}; export const then = (resolve) => resolve(all);`;
}

export function resolver(inputs: Inputs, warnings: Set<string>): Plugin {
  return {
    name: "resolver",
    setup(build) {
      build.onResolve({ filter: /./ }, async (args) => {
        if (args.pluginData === usual) return undefined;
        if (args.namespace === LAZY) return args.pluginData.namespace ? args.pluginData : undefined;
        const found = await resolveAny(build, args, inputs, warnings);
        return args.kind === "dynamic-import" ? throughLazyModule(build, args, inputs, found) : found;
      });
      build.onLoad({ filter: /./, namespace: LAZY }, ({ pluginData }) => ({
        contents: lazySource(pluginData),
        resolveDir: inputs.root,
        pluginData,
      }));
      build.onLoad({ filter: /./, namespace: PROVIDED }, ({ path }) => ({
        contents: `module.exports = ${path};`,
      }));
    },
  };
}
