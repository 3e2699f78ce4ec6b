// A provider's or MCP server's key or header may be `$NAME` or `!command`. Pi's own code resolves those
// here in the sandbox, so each needs the extension's own grant.

import { getConfigValueEnvVarNames } from "pi:core/resolve-config-value.js";

/** Lets Pi's code see the variables that these values name. See src/pi/variables.ts. */
export function revealVariables(values: (string | undefined)[]): void {
  for (const name of values.flatMap((value) => getConfigValueEnvVarNames(value ?? ""))) {
    const value = globalThis.process.env[name];
    if (value !== undefined)
      carrelSandbox.linking.withoutNoting(() => Reflect.set(carrelSandbox.piVariables, name, value));
  }
}
