// Stand-ins for what the sandbox lacks. They can be imported and subclassed, and fail when used.

import { unsupported } from "../../runtime/index.ts";

export function notAvailable(what: string, reason?: string): Error {
  return unsupported(what, `is not available in Carrel's sandbox${reason ? `: ${reason}` : ""}`);
}

export function missing(what: string, reason?: string): () => never {
  // An arrow function could not be subclassed or called with `new`.
  return function standIn(): never {
    throw notAvailable(what, reason);
  };
}

/** Stand-ins for the members of `owner` that `names` lists, separated by white space. */
export function missingMembers(owner: string, names: string, reason?: string): Record<string, () => never> {
  const prefix = owner ? `${owner}.` : "";
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, missing(prefix + name, reason)]));
}

/** Module loaders, `await` and `JSON.stringify` look for these on any object. */
const PROBES = ["then", "default", "__esModule", "toJSON"];

/** A module that has `members`, and a stand-in under every other name. */
export function missingModule(name: string, reason?: string, members: object = {}): object {
  // As the prototype, because bundlers copy a module's own properties and keep its prototype.
  const fallback = new Proxy(
    {},
    {
      get(target, key) {
        if (typeof key === "symbol" || key in target || PROBES.includes(key)) return Reflect.get(target, key);
        if (key === "promises") return missingModule(`${name}.promises`, reason);
        return missing(`${name}.${key}`, reason);
      },
    },
  );
  return Object.setPrototypeOf(members, fallback);
}

/** For a heavy member that `table.ts` bundles only on demand. */
export const NOT_NAMED = "it was not bundled, since the source never spells out its name";

/** Fails by name if one of these options is set. */
export function refuseOptions(what: string, options: object, names: string[]): void {
  const name = names.find((each) => Reflect.get(options, each) !== undefined);
  if (name) throw notAvailable(`The option ${name} of ${what}`);
}
