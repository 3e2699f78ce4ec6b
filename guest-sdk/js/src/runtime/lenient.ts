// Stand-ins for what an extension imports and the sandbox lacks. Importing one is free, and any use
// of it fails by name.

import { unsupported } from "./unsupported.ts";

/** Properties that loading code reads without meaning to use the value. */
const PROBES = new Set<string | symbol>([
  "prototype",
  "__esModule",
  "then",
  "name",
  "length",
  "toJSON",
  Symbol.toStringTag,
  Symbol.hasInstance,
]);

/** Stands for `what`, which `reason` (a predicate, such as "does not exist"). */
export function missing(what: string, reason: string): unknown {
  const fail = (): never => {
    throw unsupported(what, reason);
  };
  return new Proxy(class {}, {
    apply: fail,
    construct: fail,
    set: fail,
    get: (target, key) => (PROBES.has(key) ? Reflect.get(target, key) : fail()),
  });
}

const namespaces = new Map<unknown, object>();

function remember(exports: unknown, lookUp: (name: string) => unknown): unknown {
  const names = (): string[] => [...new Set(["default", ...Object.keys(exports as object)])];
  const get = (key: string | symbol): unknown => {
    if (key === "default") return exports;
    return typeof key === "symbol" || key === "then" ? undefined : lookUp(key);
  };
  const handler: ProxyHandler<object> = {
    get: (_, key) => get(key),
    has: (_, key) => names().includes(key as string),
    ownKeys: names,
    getOwnPropertyDescriptor: (_, key) =>
      names().includes(key as string) ? { value: get(key), enumerable: true, configurable: true } : undefined,
  };
  namespaces.set(exports, new Proxy({}, handler));
  return exports;
}

/** The exports of a module that is not there. */
export function missingModule(specifier: string, reason: string): unknown {
  return remember(missing(specifier, reason), (name) =>
    missing(`${name} is from ${specifier}, which`, reason),
  );
}

/** Marks exports that are in the snapshot. With `owner`, a name that they lack gives a stand-in. */
export function sharedModule(exports: object, owner?: string): unknown {
  if (namespaces.has(exports)) return exports;
  return remember(exports, (name) =>
    !owner || name in exports ? Reflect.get(exports, name) : missing(name, `is not exported by ${owner}`),
  );
}

/**
 * What `import * as` gives for one of the modules above. esbuild would make a getter for every
 * export, in every importing file of every instance.
 */
export function namespace(exports: unknown): object | undefined {
  return namespaces.get(exports);
}
