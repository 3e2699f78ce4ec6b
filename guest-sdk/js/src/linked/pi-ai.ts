// `@earendil-works/pi-ai` as an extension sees it: Pi's own view of the package, but with model
// calls going to the agent. This file is linked into the extension's bundle, not the snapshot.

import type { Model, ModelOptions } from "../pi/models.ts";

export * from "pi:core/extensions/pi-ai-extension-view.js";

export function complete(model: Model, input: unknown, options?: ModelOptions): Promise<unknown> {
  return carrelSandbox.models().complete(model, input, options);
}

export function stream(model: Model, input: unknown, options?: ModelOptions): unknown {
  return carrelSandbox.models().stream(model, input, options);
}

export { complete as completeSimple, stream as streamSimple };
