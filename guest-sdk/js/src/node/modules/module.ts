import { type Require, createRequire as requireFor } from "../../modules/require.ts";
import { builtinModules, isBuiltin } from "../registry.ts";
import { invalidValue } from "../support/errors.ts";
import { missingMembers } from "../support/missing.ts";

const BUNDLED = "an extension's modules are bundled when it is built";

function createRequire(filename: string | URL): Require {
  const parent = String(filename);
  if (!/^(file:|\/)/.test(parent)) {
    throw invalidValue(
      "filename",
      filename,
      "must be a file URL object, file URL string, or absolute path string",
    );
  }
  return requireFor(() => parent);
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
