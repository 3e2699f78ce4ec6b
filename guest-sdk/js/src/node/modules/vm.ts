// Running code in the instance's own context, which is the only one that it has.

import { requireArray, requireObject, requireString } from "../support/errors.ts";
import { missing, missingModule, refuseOptions } from "../support/missing.ts";

const ONE_CONTEXT = "an extension has one JavaScript context; use runInThisContext or Function";
const UNSUPPORTED = [
  "timeout",
  "cachedData",
  "importModuleDynamically",
  "parsingContext",
  "contextExtensions",
];

/** A string is the name of the file, which only a trace would show. */
type Options = string | object;

// biome-ignore lint/security/noGlobalEval: evaluating the caller's code is what this module is for
const evaluate: (code: string) => unknown = globalThis.eval;

function check(what: string, options: Options = {}): void {
  if (typeof options !== "string")
    refuseOptions(`vm.${what}`, requireObject("options", options), UNSUPPORTED);
}

class Script {
  readonly #code: string;

  constructor(code: string, options?: Options) {
    check("Script", options);
    this.#code = `${code}`.replace(/^#!/, "//");
    // Code is often made into a script only to learn whether it parses.
    Function(this.#code);
  }

  runInThisContext(options?: Options): unknown {
    check("runInThisContext", options);
    return evaluate(this.#code);
  }
}

Object.assign(Script.prototype, {
  runInContext: missing("vm.Script.runInContext", ONE_CONTEXT),
  runInNewContext: missing("vm.Script.runInNewContext", ONE_CONTEXT),
  createCachedData: missing("vm.Script.createCachedData"),
});

export default missingModule("vm", ONE_CONTEXT, {
  Script,
  runInThisContext(code: string, options?: Options): unknown {
    check("runInThisContext", options);
    return evaluate(`${code}`);
  },
  compileFunction(code: string, parameters: string[] = [], options?: object): unknown {
    check("compileFunction", options);
    return Function(...requireArray("params", parameters), requireString("code", code));
  },
  isContext: (object: object): boolean => !requireObject("object", object),
  constants: {
    USE_MAIN_CONTEXT_DEFAULT_LOADER: Symbol("vm_dynamic_import_main_context_default"),
    DONT_CONTEXTIFY: Symbol("vm_context_no_contextify"),
  },
});
