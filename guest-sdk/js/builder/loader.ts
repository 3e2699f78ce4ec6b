// Reads each file of the extension's bundle, and gives it the things that Pi's loader gives.

import { readFileSync } from "node:fs";
import { basename, dirname, extname, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { type Loader, type OnLoadResult, type Plugin, type TransformFailure, transform } from "esbuild";
import { BuildError } from "./errors.ts";
import type { Inputs } from "./inputs.ts";
import { narrowedIndex, PI_INDEX } from "./pi-exports.ts";
import { INSTALLED } from "./pi-packages.ts";
import { isOurs } from "./resolver.ts";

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

/** Where the host shows the files that are embedded in a component. */
const EMBEDDED = "/.carrel/embedded";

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

function placeOf(inputs: Inputs, path: string): Record<string, string> {
  const filename = join(EMBEDDED, portablePath(inputs, path));
  const meta = { url: pathToFileURL(filename).href, filename, dirname: dirname(filename) };
  return {
    __filename: JSON.stringify(meta.filename),
    __dirname: JSON.stringify(meta.dirname),
    "import.meta": JSON.stringify(meta),
  };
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

async function load({ inputs, texts, missingExports }: Loading, path: string): Promise<OnLoadResult> {
  const ours = isOurs(path);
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
    ? `Pi 1.10's ${/pi-[a-z-]+(?=\/dist|\.ts)/.exec(path)?.[0]}`
    : portablePath(inputs, path);
  const contents =
    text
      .replace(MAP_COMMENT, "$1m$2")
      .replace(OWN_REQUIRE, (found) => (ours ? found : " ".repeat(found.length))) +
    standIns(missingExports.get(path), owner);
  if (!ASKS_FOR_ITS_PLACE.test(contents)) return { contents, loader };
  try {
    const define = placeOf(inputs, path);
    const { code } = await transform(contents, {
      loader,
      define,
      sourcefile: basename(path),
      sourcemap: "inline",
      sourcesContent: false,
    });
    return { contents: code, loader: "js" };
  } catch (failure) {
    const { errors } = failure as TransformFailure;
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
