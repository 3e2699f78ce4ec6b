import { builtinModules, isBuiltin, requireFrom } from "../registry.ts";
import { invalidValue } from "../support/errors.ts";
import { missingMembers, notAvailable } from "../support/missing.ts";

const BUNDLED = "an extension's modules are bundled when it is built";

function createRequire(filename: string | URL): (specifier: string) => unknown {
  const parent = String(filename);
  if (!/^(file:|\/)/.test(parent)) {
    throw invalidValue(
      "filename",
      filename,
      "must be a file URL object, file URL string, or absolute path string",
    );
  }
  return Object.assign((specifier: string) => requireFrom(specifier, parent), {
    cache: {},
    resolve(specifier: string): string {
      if (isBuiltin(specifier)) return specifier;
      throw Object.assign(notAvailable(`Resolving '${specifier}'`, BUNDLED), { code: "MODULE_NOT_FOUND" });
    },
  });
}

const members = {
  builtinModules,
  isBuiltin,
  createRequire,
  ...missingMembers(
    "module",
    "register registerHooks syncBuiltinESMExports findPackageJSON findSourceMap stripTypeScriptTypes",
    BUNDLED,
  ),
};

export default Object.assign(members, { Module: members });
