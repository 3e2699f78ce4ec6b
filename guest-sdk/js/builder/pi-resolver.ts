// Pi's own package manager, which says which of a package's files are extensions. It runs on the
// build's view of the disk, so that the cache knows what the answer depends on.

import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build, type Plugin } from "esbuild";
import { OWN_PI } from "./pi-packages.ts";

/** The part of `node:fs` that Pi uses to find a package's files, and that a build has to watch. */
export interface View {
  existsSync(path: string): boolean;
  readFileSync(path: string): string;
  readdirSync(folder: string): unknown[];
  globSync(pattern: string, options: { cwd: string }): string[];
}

/** The files of a package that are no code. */
export type Resources = Record<"skills" | "prompts" | "themes", string[]>;

type Resolved = Record<keyof Resources | "extensions", { path: string; enabled: boolean }[]>;

export interface PiResolver {
  resources(folder: string): Promise<Resources>;
  /** What `pi install` and `pi -e` load of a folder. That may be the folder itself, as a module. */
  inPackage(folder: string): Promise<string[]>;
  /** What Pi loads of a folder that is, or is in, its `extensions` folder. */
  discover(folder: string): string[];
}

/** What is used of `DefaultPackageManager`, in the one version of Pi that the SDK installs. */
interface PackageManager {
  resolveExtensionSources(sources: string[], options: { temporary: boolean }): Promise<Resolved>;
  collectFilesFromPaths(paths: string[], kind: string): string[];
  addManifestEntries(entries: unknown, root: string, kind: string, ...rest: unknown[]): void;
}

const MANAGER = join(OWN_PI, "dist/core/package-manager.js");
const READERS = [MANAGER, join(OWN_PI, "dist/core/pi-manifest.js")];
const VIEW = "carrel:view";
const requireAsPi = createRequire(MANAGER);

const WITH_VIEW: Plugin = {
  name: "with-view",
  setup(plugin) {
    plugin.onResolve({ filter: /^node:fs$/ }, ({ importer }) =>
      READERS.includes(importer) ? { path: VIEW, external: true } : undefined,
    );
  },
};

let linked: ReturnType<typeof link> | undefined;

export async function resolverFor(view: View): Promise<PiResolver> {
  linked ??= link();
  return (await linked)(view);
}

async function link(): Promise<(view: View) => PiResolver> {
  const { outputFiles } = await build({
    entryPoints: [MANAGER],
    bundle: true,
    write: false,
    platform: "node",
    format: "cjs",
    target: "node20",
    logLevel: "silent",
    define: { "import.meta.url": JSON.stringify(pathToFileURL(MANAGER)) },
    plugins: [WITH_VIEW],
  });
  const evaluate = new Function("module", "require", `${outputFiles[0].text}\nreturn module.exports;`);
  return (view) => {
    const fs = { ...requireAsPi("node:fs"), ...view };
    const { DefaultPackageManager } = evaluate({}, (name: string) =>
      name === VIEW ? fs : requireAsPi(name),
    );
    const manager: PackageManager = new DefaultPackageManager({ cwd: "/", agentDir: "/" });
    const addAny = manager.addManifestEntries.bind(manager);
    // The two are looked for apart, so that a fault in a skill's folder does not fail the code's build.
    const resolve = (folder: string, isCode: boolean): Promise<Resolved> => {
      manager.addManifestEntries = (entries, root, kind, ...rest) => {
        if ((kind === "extensions") === isCode) addAny(entries, root, kind, ...rest);
      };
      return manager.resolveExtensionSources([folder], { temporary: true });
    };
    const paths = (found: Resolved["skills"]): string[] =>
      found.filter(({ enabled }) => enabled).map(({ path }) => path);
    return {
      inPackage: async (folder) => paths((await resolve(folder, true)).extensions),
      async resources(folder) {
        const { skills, prompts, themes } = await resolve(folder, false);
        return { skills: paths(skills), prompts: paths(prompts), themes: paths(themes) };
      },
      discover: (folder) => manager.collectFilesFromPaths([folder], "extensions"),
    };
  };
}

/** The file that Pi's loader imports when it is given a folder: the index, or the package's `main`. */
export function moduleOf(folder: string): string | undefined {
  const jiti = requireAsPi("jiti").createJiti(MANAGER, { fsCache: false });
  try {
    return jiti.resolve(`${folder}/`);
  } catch {
    return undefined;
  }
}
