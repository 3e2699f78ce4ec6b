// Reads each file of the extension's bundle, and gives it the things that Pi's loader gives.

import { readFileSync } from "node:fs";
import { basename, extname, join, relative } from "node:path";
import { type Loader, type OnLoadResult, type Plugin, type TransformFailure, transform } from "esbuild";
import { BuildError } from "./errors.ts";
import type { Inputs } from "./inputs.ts";
import { narrowedIndex, PI_INDEX } from "./pi-exports.ts";
import { INSTALLED, PI_VERSION } from "./pi-packages.ts";
import { findRequests, MAY_HAVE_REQUESTS, type Requests } from "./requests.ts";
import { isOurs, NATIVE } from "./resolver.ts";

export const LOADERS: Record<string, Loader> = {
  ".ts": "ts",
  ".mts": "ts",
  ".cts": "ts",
  ".tsx": "tsx",
  ".js": "js",
  ".mjs": "js",
  ".cjs": "js",
  ".jsx": "jsx",
  ".json": "json",
  ".md": "text",
  ".txt": "text",
};

export const ASKS_FOR_ITS_PLACE = /\b(import\.meta|__dirname|__filename)\b/;
/** With this declaration gone, esbuild follows the file's `require` calls. */
const OWN_REQUIRE = /^(const|let|var) require = (\w+\.)?createRequire\(import\.meta\.url\)/gm;
/** esbuild would read whichever file this names. */
const MAP_COMMENT = /(\/[/*][#@] source)M(appingURL=)/g;

const HIDDEN = /(^|\/)\.[^./]/;

export interface Loading {
  inputs: Inputs;
  /** The text of each of the author's files, dependencies included. */
  texts: Map<string, string>;
  /** Names that are imported from a file which does not export them. */
  missingExports: Map<string, Set<string>>;
  /** What each of the author's files asks for in ways that esbuild does not follow. */
  requests: Map<string, Requests>;
  /** What `withItsPlace` made of each file's source, for the next pass. */
  loaded: Map<string, { source: string; code: string }>;
}

/** A file's path below the embedded folder, and in stack traces. It is the same on any machine. */
export function portablePath(inputs: Inputs, path: string): string {
  if (isOurs(path)) return join("node_modules", relative(INSTALLED, path));
  const folder = inputs.packageOf(path) ?? inputs.root;
  if (folder === inputs.root) return relative(folder, path);
  const name = folder.includes("/node_modules/")
    ? folder.replace(/.*\/node_modules\//, "")
    : basename(folder);
  return join("node_modules", name, relative(folder, path));
}

/** Sends what depends on the file's place to its `Meta`; see src/modules/require.ts. */
async function withItsPlace(loading: Loading, path: string, source: string, loader: Loader): Promise<string> {
  const call = `carrelSandbox.meta(${JSON.stringify(portablePath(loading.inputs, path))})`;
  // esbuild can put only a name in the place of another. One of the same length keeps the source map right.
  const meta = "carrelMeta".padEnd(call.length, "$");
  const define = {
    "import.meta": meta,
    __filename: `${meta}.filename`,
    __dirname: `${meta}.dirname`,
    "require.resolve": `${meta}.require.resolve`,
  };
  const options = { loader, define, target: "es2024", sourcemap: "inline", sourcesContent: false } as const;
  let { code } = await transform(source, { ...options, sourcefile: basename(path) });
  if (!isOurs(path) && MAY_HAVE_REQUESTS.test(source)) {
    const found = findRequests(code, meta);
    loading.requests.set(path, found.requests);
    code = found.code;
  }
  return code.replaceAll(meta, () => call);
}

/** See src/pi/variables.ts. */
function withPiVariables(text: string): string {
  return text
    .replace(/(?<![.\w])(node_)?process\.env\b/g, "carrelSandbox.piVariables")
    .replace("const {env} = process;", "const env = carrelSandbox.piVariables;");
}

function standIns(names: Set<string> | undefined, owner: string): string {
  return [...(names ?? [])]
    .map((name, index) => {
      const standIn = `carrelSandbox.missing(${JSON.stringify(name)}, ${JSON.stringify(`is not exported by ${owner}`)})`;
      return `\n;const missing$${index} = /* @__PURE__ */ ${standIn}; export { missing$${index} as ${JSON.stringify(name)} };`;
    })
    .join("");
}

async function load(loading: Loading, path: string): Promise<OnLoadResult> {
  const { inputs, texts, missingExports, loaded } = loading;
  const ours = isOurs(path);
  // esbuild comes here by itself for each file that a computed `require` may mean.
  if (path.endsWith(".node")) {
    return { contents: `carrelSandbox.notFound(${JSON.stringify(basename(path))}, "${NATIVE}");` };
  }
  const loader = LOADERS[extname(path)];
  if (!loader) throw new BuildError(`${inputs.name(path)} cannot be imported; read it with fs instead`);
  const isData = loader === "json" || loader === "text";
  // A file that was saved in the home folder could otherwise import ./.pi/agent/auth.json.
  if (isData && !ours && HIDDEN.test(portablePath(inputs, path))) {
    throw new BuildError(`${inputs.name(path)} is hidden, and may hold secrets, so it cannot be imported`);
  }
  const readOurs = (): string =>
    path === PI_INDEX
      ? narrowedIndex(new Set([...texts.values()].join(" ").match(/\w+/g)))
      : withPiVariables(readFileSync(path, "utf8"));
  const text = ours ? readOurs() : inputs.readText(path);
  if (isData) return { contents: text, loader };
  if (!ours) texts.set(path, text);

  const owner = ours
    ? `Pi ${PI_VERSION}'s ${/pi-[a-z-]+(?=\/dist|\.ts)/.exec(path)?.[0]}`
    : portablePath(inputs, path);
  const contents =
    text
      .replace(MAP_COMMENT, "$1m$2")
      .replace(OWN_REQUIRE, (found) => (ours ? found : " ".repeat(found.length))) +
    standIns(missingExports.get(path), owner);
  if (!ASKS_FOR_ITS_PLACE.test(contents) && !MAY_HAVE_REQUESTS.test(contents)) return { contents, loader };
  try {
    if (loaded.get(path)?.source !== contents) {
      loaded.set(path, { source: contents, code: await withItsPlace(loading, path, contents, loader) });
    }
    return { contents: loaded.get(path)?.code, loader: "js" };
  } catch (failure) {
    const { errors } = failure as TransformFailure;
    if (!errors) throw failure;
    return { errors: errors.map(({ text, location }) => ({ text, location: { ...location, file: path } })) };
  }
}

export function loader(loading: Loading): Plugin {
  return {
    name: "loader",
    setup(build) {
      build.onLoad({ filter: /./, namespace: "file" }, ({ path }) =>
        load(loading, path).catch((error: Error) => ({ errors: [{ text: error.message }] })),
      );
    },
  };
}
