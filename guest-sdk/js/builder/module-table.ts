// Bundles what the requests in requests.ts name, and lists it for src/modules/bundled.ts.

import { dirname } from "node:path";
import type { ImportKind, PluginBuild } from "esbuild";
import { builtinName } from "../src/node/link.ts";
import { type Loading, portablePath } from "./loader.ts";
import { piModule, typeboxModule } from "./pi-packages.ts";
import { findAuthors } from "./resolver.ts";

const quote = JSON.stringify;
const CODE = /\.[cm]?[jt]sx?$/;
/** The name of one of Pi's packages as a value, which code may pass around before it imports it. */
const PI_NAME = /(?<!\b(?:from|import|require|module)\s*\(?\s*)["'](@[a-z-]+\/pi-[\w/-]+)["']/g;

export class ModuleTable {
  /** The files that code asks for the path of. They are embedded, so that they are there. */
  readonly resolved = new Set<string>();
  /** Leaves out the code that was only resolved or mentioned, and so may never be loaded. */
  isCautious = false;
  readonly #loading: Loading;
  readonly #paths = new Map<string, string>();
  readonly #imports = new Map<string, string>();
  readonly #requires = new Map<string, string>();

  constructor(loading: Loading) {
    this.#loading = loading;
  }

  /** The module that hands the table to the SDK. */
  async source(build: PluginBuild): Promise<string> {
    for (const map of [this.#paths, this.#imports, this.#requires]) map.clear();
    const all = [...this.#loading.requests].sort(([left], [right]) => (left < right ? -1 : 1));
    for (const [file, requests] of all) {
      const loads = [
        ...(requests.computesImport && !this.isCautious ? [this.#imports] : []),
        ...(requests.computesRequire && !this.isCautious ? [this.#requires] : []),
      ];
      const uses: [string[], ImportKind, Map<string, string>[]][] = [
        [requests.resolvedForImport, "import-statement", loads],
        [requests.imported, "import-statement", [this.#imports]],
        [this.isCautious ? [] : requests.mayImport, "import-statement", [this.#imports]],
        [requests.resolved, "require-call", loads],
        [requests.required, "require-call", [this.#requires]],
      ];
      for (const [specifiers, kind, tables] of uses) {
        for (const specifier of specifiers)
          await this.#add(build, file, specifier, kind, tables, tables === loads);
      }
      if (requests.computesImport) this.#addPiNames(file);
    }
    const members = (map: Map<string, string>, value: (path: string) => string): string =>
      `{ ${[...map].map(([key, path]) => `${quote(key)}: ${value(quote(path))}`).join(", ")} }`;
    if (this.#paths.size + this.#imports.size + this.#requires.size === 0) return "";
    return `carrelSandbox.provideModules({
      paths: ${members(this.#paths, (path) => path)},
      imports: ${members(this.#imports, (path) => `() => import(${path})`)},
      requires: ${members(this.#requires, (path) => `() => require(${path})`)},
    });`;
  }

  async #add(
    build: PluginBuild,
    importer: string,
    specifier: string,
    kind: ImportKind,
    tables: Map<string, string>[],
    isResolved: boolean,
  ): Promise<void> {
    const { inputs } = this.#loading;
    if (builtinName(specifier) !== undefined) return;
    if (piModule(specifier) || typeboxModule(specifier)) {
      // What Pi supplies has no file here.
      if (!isResolved) for (const table of tables) table.set(specifier, specifier);
      return;
    }
    const path = await findAuthors(
      build,
      { path: specifier, kind, importer, resolveDir: dirname(importer) },
      inputs,
    );
    const isUsable = path !== undefined && !path.endsWith(".node") && inputs.packageOf(path) !== undefined;
    const portable = isUsable ? portablePath(inputs, path) : "";
    if (!/^[./]/.test(specifier) && !this.#paths.get(specifier)) this.#paths.set(specifier, portable);
    if (!isUsable) return;
    if (isResolved) this.resolved.add(path);
    if (!isResolved || CODE.test(path)) for (const table of tables) table.set(portable, path);
  }

  #addPiNames(file: string): void {
    const { inputs, texts } = this.#loading;
    const folder = inputs.packageOf(file);
    for (const [path, text] of texts) {
      if (inputs.packageOf(path) !== folder) continue;
      for (const [, name] of text.matchAll(PI_NAME)) if (piModule(name)) this.#imports.set(name, name);
    }
  }
}
