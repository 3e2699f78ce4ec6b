// `process.env`: the granted variables, under whatever this instance has set or deleted.

import { getInheritedNames, getVariable, getVariables } from "carrel:extension/environment@1.0.0";
import { call, isRefusal, reportIgnored } from "../../runtime/index.ts";
import { noteVariable } from "../../runtime/variables.ts";
import { INSPECT } from "./globals.ts";
import { machine } from "./machine.ts";

/** What was set, with undefined for what was deleted. */
const changes = new Map<string, string | undefined>();
/** The host's answers. A denial is not kept, since each guard that meets one must count as undecided. */
const answers = new Map<string, string | undefined>();
let granted: Map<string, string> | undefined;

/** Libraries probe for variables as they load, so one that is not granted reads as unset. */
function unlessDenied<Result>(ask: () => Result): Result | undefined {
  try {
    return ask();
  } catch (error) {
    if (isRefusal(error, "denied", "invalid")) return undefined;
    throw error;
  }
}

function grantedVariables(): Map<string, string> {
  granted ??= unlessDenied(() => new Map(call(getVariables)));
  return granted ?? new Map();
}

function read(name: string | symbol): string | undefined {
  if (typeof name === "symbol") return undefined;
  if (changes.has(name)) return changes.get(name);
  // The host tells every extension where home is.
  if (name === "HOME") return machine().home;
  if (!answers.has(name)) unlessDenied(() => answers.set(name, call(getVariable, name) ?? undefined));
  return answers.get(name);
}

/** The language and common tools look for these on any object. */
const isProbe = (name: string | symbol): boolean =>
  name in Object.prototype || name === "toJSON" || name === "then";

function change(name: string, value: string | undefined): true {
  changes.set(name, value);
  noteVariable(name, value);
  return true;
}

/** As in Node, a symbol is a TypeError, and the empty name is passed over. */
function write(name: string | symbol, value: unknown): boolean {
  return name === "" || change(`${name as string}`, `${value}`);
}

export const env: Record<string, string | undefined> = new Proxy(
  {},
  {
    get(target, name) {
      if (name === INSPECT) return () => ({ ...env });
      return isProbe(name) ? Reflect.get(target, name) : read(name);
    },
    has: (target, name) => name in target || (!isProbe(name) && read(name) !== undefined),
    set: (_, name, value) => write(name, value),
    defineProperty: (_, name, { value }) => write(name, value),
    deleteProperty: (_, name) => typeof name === "symbol" || change(name, undefined),
    ownKeys: () =>
      [...new Set([...grantedVariables().keys(), ...changes.keys()])].filter(
        (name) => read(name) !== undefined,
      ),
    getOwnPropertyDescriptor(_, name) {
      const value = isProbe(name) ? undefined : read(name);
      return value === undefined
        ? undefined
        : { value, writable: true, enumerable: true, configurable: true };
    },
  },
);

/** The host shows these without a grant, but a child inherits only some of them unless they are asked for. */
const SETTINGS =
  /^(CI|(CLI|FORCE_|NO_)?COLOR(_FORCE|TERM)?|COLUMNS|LANG(UAGE)?|LC_\w+|LINES|NODE_ENV|TERM(_\w+)?|TZ)$/;
/** These hold no secret either, and an empty one would mislead a child. */
const PLACES = /^(HOME|PATH|PI_CODING_AGENT_DIR|TMPDIR|XDG_\w+_HOME)$/;

function isInherited(name: string, value: unknown): boolean {
  return value === (answers.get(name) ?? granted?.get(name)) && !SETTINGS.test(name);
}

/**
 * The variables that the extension keeps from a child. The host can only add to what a child inherits,
 * so they are emptied.
 */
function withheld(given: Record<string, unknown>, isWhole: boolean): [string, string][] {
  const names: string[] = [];
  for (const name of call(getInheritedNames)) {
    const isLeftOut = given[name] === undefined && (isWhole || name in given);
    if (isLeftOut && !SETTINGS.test(name) && !PLACES.test(name)) names.push(name);
  }
  if (names.length > 0) reportIgnored("a variable that is kept from a child reaches it as an empty one");
  return names.map((name) => [name, ""]);
}

/** What a child needs on top of the granted variables, which the host gives it anyway. */
export function childVariables(wanted?: Record<string, unknown> | null): [string, string][] {
  const isWhole = !!wanted && wanted !== env;
  const given = isWhole ? wanted : Object.fromEntries(changes);
  const added = Object.entries(given)
    .filter(([name, value]) => value !== undefined && !isInherited(name, value))
    .map(([name, value]): [string, string] => [name.toWellFormed(), String(value).toWellFormed()]);
  return [...added, ...withheld(given, isWhole)];
}
