// What the extension's bundle can see of the SDK. The bundle is the body of a function, which runs
// in each instance, and gets this object as `carrelSandbox`.

import { requireBuiltin, setRequire } from "./node/registry.ts";
import { provideHelpers } from "./pi/helpers.ts";
import { linking } from "./pi/linking.ts";
import { ModelRegistry } from "./pi/models.ts";
import { piVariables } from "./pi/variables.ts";
import { context } from "./runtime/instance.ts";
import { missing, missingModule, namespace, sharedModule } from "./runtime/lenient.ts";
import { absent, unsupported } from "./runtime/unsupported.ts";

/** One of the extension's entry modules, and its default export. */
export interface Entry {
  file: string;
  exported: unknown;
}

const libraries = new Map<string, object>();

/** Puts a package that has no state of its own into the snapshot. */
export function provideLibrary(specifier: string, exports: object): void {
  libraries.set(specifier, exports);
  sharedModule(exports, specifier);
}

function moduleError(make: typeof absent, specifier: string, reason: string): Error {
  return Object.assign(make(`Cannot find module '${specifier}': it`, reason), { code: "MODULE_NOT_FOUND" });
}

/** Libraries look for optional packages in this way, and Node would not find this one either. */
function notFound(specifier: string, reason: string): never {
  throw moduleError(absent, specifier, reason);
}

/** Node might have found it. */
function notBundled(specifier: string, reason: string): never {
  throw moduleError(unsupported, specifier, reason);
}

/** Serves the `require` and `import()` calls that the builder could not follow. */
export function require(specifier: string): unknown {
  const library = libraries.get(specifier.replace(/^@sinclair\//, ""));
  if (library) return library;
  if (specifier.endsWith(".node"))
    throw unsupported(specifier, "is a native addon, which cannot run in the sandbox");
  return (
    requireBuiltin(specifier) ??
    notBundled(specifier, "was not bundled; name it in a plain import or require")
  );
}

require.resolve = (specifier: string): never =>
  notBundled(specifier, "has no file, because an extension's modules are bundled when it is built");

setRequire(require);

export const sandbox = {
  builtin: (specifier: string) => sharedModule(requireBuiltin(specifier) as object),
  library: (specifier: string) => libraries.get(specifier),
  models: () => new ModelRegistry(context(), () => 0),
  linking,
  missing,
  missingModule,
  namespace,
  notFound,
  piVariables,
  provideHelpers,
  /** The bundle fills this in. */
  entries: [] as Entry[],
};

declare global {
  const carrelSandbox: typeof sandbox;
}
