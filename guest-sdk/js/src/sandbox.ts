// What the extension's bundle can see of the SDK. Each of its chunks imports this as `carrelSandbox`.

import { library, provideModules } from "./modules/bundled.ts";
import { notFound } from "./modules/files.ts";
import { metaOf } from "./modules/require.ts";
import { requireBuiltin } from "./node/registry.ts";
import { provideHelpers } from "./pi/helpers.ts";
import { linking } from "./pi/linking.ts";
import { ModelRegistry } from "./pi/models.ts";
import { piVariables } from "./pi/variables.ts";
import { context } from "./runtime/instance.ts";
import { missing, missingModule, namespace, sharedModule } from "./runtime/lenient.ts";

/** One of the extension's entry modules. None of its code runs until it is loaded. */
export interface Entry {
  file: string;
  load(): Promise<{ default: unknown }>;
}

export interface Facts {
  /** For each of several entries, the events at which its source may block or edit. */
  guards?: string[][];
  /** What `resources_discover` answers with, as paths below the embedded folder. */
  resources?: Record<string, string[]>;
}

export const sandbox = {
  builtin: (specifier: string) => sharedModule(requireBuiltin(specifier) as object),
  library,
  meta: metaOf,
  models: () => new ModelRegistry(context(), () => 0),
  linking,
  missing,
  missingModule,
  namespace,
  notFound,
  piVariables,
  provideHelpers,
  provideModules,
  /** What builder/facts.ts found. The snapshot fills this in. */
  facts: {} as Facts,
  /** The bundle fills this in. */
  entries: [] as Entry[],
};

declare global {
  const carrelSandbox: typeof sandbox;
}
