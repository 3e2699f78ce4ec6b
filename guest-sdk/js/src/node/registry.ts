// The built-in modules that were bundled, for `require` at run time.

import { missingModule } from "./support/missing.ts";
import { MISSING_MODULES, MODULES, PREFIXED_ONLY } from "./table.ts";

const bundled = new Map<string, unknown>();

export const builtinModules: string[] = [...Object.keys(MODULES), ...Object.keys(MISSING_MODULES)]
  .filter((name) => !PREFIXED_ONLY.includes(name))
  .sort();

export function register<Exports>(name: string, exports: Exports): Exports {
  bundled.set(name, exports);
  return exports;
}

export function isBuiltin(specifier: string): boolean {
  return specifier.startsWith("node:") || builtinModules.includes(specifier);
}

/** What Node's `require` gives for a built-in module, or undefined if `specifier` is not one. */
export function requireBuiltin(specifier: string): unknown {
  if (!isBuiltin(specifier)) return undefined;
  const name = specifier.replace(/^node:/, "");
  const reason = Object.hasOwn(MODULES, name)
    ? `the module was not bundled, since the source never spells out "node:${name}"`
    : MISSING_MODULES[name];
  return bundled.get(name) ?? register(name, missingModule(name, reason));
}
