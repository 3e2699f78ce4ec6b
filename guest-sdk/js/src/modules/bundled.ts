// The modules that are in the component, for the requests that the builder could not follow.

import { requireBuiltin } from "../node/registry.ts";
import { sharedModule } from "../runtime/lenient.ts";

/** Made by builder/module-table.ts. A path is one below the embedded folder. */
export interface ModuleTable {
  /** The path that each package name, or name within a package, leads to; empty if it is not installed. */
  paths: Record<string, string>;
  /** By path, or by the name of one of Pi's packages. */
  imports: Record<string, () => Promise<unknown>>;
  requires: Record<string, () => unknown>;
}

const libraries = new Map<string, object>();
let table: ModuleTable = { paths: {}, imports: {}, requires: {} };

/** Puts a package that has no state of its own into the snapshot. */
export function provideLibrary(specifier: string, exports: object): void {
  libraries.set(specifier, exports);
  sharedModule(exports, specifier);
}

export function provideModules(modules: ModuleTable): void {
  table = modules;
}

export function library(specifier: string): object | undefined {
  return libraries.get(specifier.replace(/^@sinclair\//, ""));
}

/** The exports of a library or a built-in module. */
export function supplied(specifier: string): object | undefined {
  const exports = library(specifier) ?? (requireBuiltin(specifier) as object | undefined);
  return exports && (sharedModule(exports) as object);
}

export function bundled<Kind extends keyof ModuleTable>(
  kind: Kind,
  key: string,
): ModuleTable[Kind][string] | undefined {
  return Object.hasOwn(table[kind], key) ? (table[kind][key] as ModuleTable[Kind][string]) : undefined;
}
