// Serves the `require`, `import()` and `resolve` calls that the builder could not follow.

import { isBuiltin } from "../node/registry.ts";
import { namespace } from "../runtime/lenient.ts";
import { bundled, supplied } from "./bundled.ts";
import {
  embeddedPath,
  joined,
  notBundled,
  notFound,
  pathOf,
  readText,
  requireRunnable,
  resolveFile,
} from "./files.ts";
import { fileUrl, type Place, place } from "./place.ts";

export interface Require {
  (specifier: string): unknown;
  resolve(specifier: string): string;
  cache: typeof cache;
}

/** A file's `import.meta`. The builder sends the file's computed requests to the hidden members. */
export interface Meta extends Place {
  resolve(specifier: string): string;
  require: Require;
  import(specifier: unknown): Promise<unknown>;
}

/** Shows that a file is an ES module, without parsing it. */
export const MODULE_SYNTAX: RegExp =
  /(?:^|[;}])[ \t]*(?:import(?:\s+[\w$]|\s*[{*"'])|export(?:\s+[a-z]|\s*[{*]))/m;

/** Pi's loader gives these to an import, but Node finds no file for them beside an extension. */
const PI_PACKAGE = /^@(earendil-works|mariozechner)\/pi-/;

/** The files that were loaded at run time, by path. */
const cache: Record<string, { exports: unknown }> = Object.create(null);
const metas = new Map<string, Meta>();

function run(module: { exports: unknown }, path: string): void {
  const text = readText(path);
  if (path.endsWith(".json")) {
    module.exports = JSON.parse(text);
    return;
  }
  if (!path.endsWith(".cjs") && MODULE_SYNTAX.test(text)) {
    notBundled(path, "is an ES module that was not bundled; load it with import()");
  }
  const { require, dirname } = metaOf(path);
  const body = new Function(
    "exports",
    "require",
    "module",
    "__filename",
    "__dirname",
    text.replace(/^#!/, "//"),
  );
  body.call(module.exports, module.exports, require, module, path, dirname);
}

export function requireFile(path: string): unknown {
  const linked = bundled("requires", embeddedPath(path) ?? "");
  if (linked) return linked();
  if (path in cache) return cache[path].exports;
  requireRunnable(path);
  const module = { exports: {} };
  cache[path] = module;
  try {
    run(module, path);
  } catch (error) {
    delete cache[path];
    throw error;
  }
  return module.exports;
}

/** `parent` gives a path or a file URL. */
export function createRequire(parent: () => string): Require {
  const resolve = (specifier: string): string =>
    isBuiltin(specifier) ? specifier : resolveFile(specifier, pathOf(parent()));
  const require = (specifier: string): unknown => {
    if (specifier.endsWith(".node")) requireRunnable(specifier);
    const byName = bundled("requires", specifier);
    return supplied(specifier) ?? (byName ? byName() : requireFile(resolve(specifier)));
  };
  return Object.assign(require, { resolve, cache });
}

async function importFrom(parent: string, specifier: string): Promise<unknown> {
  const exports = supplied(specifier);
  if (exports) return namespace(exports);
  const byName = bundled("imports", specifier);
  if (byName) return byName();
  const path = resolveFile(specifier, parent);
  const linked = bundled("imports", embeddedPath(path) ?? "");
  if (linked) return linked();
  // Code adds a query to have a file loaded afresh. The engine comes to loader.ts with this name.
  const query = specifier.startsWith("file:") ? /\?.*/.exec(specifier)?.[0] : undefined;
  return import(path + (query ?? ""));
}

/** `path` is absolute, or a file's path below the embedded folder. */
export function metaOf(path: string): Meta {
  const known = metas.get(path);
  if (known) return known;
  const where = place(path);
  const resolve = (specifier: string): string => {
    if (isBuiltin(specifier)) return specifier.replace(/^(node:)?/, "node:");
    if (/^[a-z][a-z\d+.-]*:/.test(specifier)) return specifier;
    if (PI_PACKAGE.test(specifier)) notFound(specifier, "is supplied by Pi, and has no file here");
    const isPath = /^\.{0,2}\//.test(specifier);
    return fileUrl(isPath ? joined(specifier, where.filename) : resolveFile(specifier, where.filename));
  };
  const meta = Object.defineProperties({ ...where, resolve } as Meta, {
    require: { value: createRequire(() => where.filename) },
    import: { value: (specifier: unknown) => importFrom(where.filename, String(specifier)) },
  });
  metas.set(path, meta);
  return meta;
}

/** What a chunk has for `require`. It cannot tell which file asks, so it starts from the package's folder. */
export const require: Require = createRequire(() => place("index.js").filename);
