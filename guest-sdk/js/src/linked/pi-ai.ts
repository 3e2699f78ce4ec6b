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

export function completeSimple(model: Model, input: unknown, options?: ModelOptions): Promise<unknown> {
  return carrelSandbox.models().completeSimple(model, input, options);
}

export function streamSimple(model: Model, input: unknown, options?: ModelOptions): unknown {
  return carrelSandbox.models().streamSimple(model, input, options);
}

/** Pi's own would register with this sandbox's copy of the package, which no call goes through. */
export const registerApiProvider: unknown = /* @__PURE__ */ carrelSandbox.missing(
  "registerApiProvider",
  "is not offered: providers and their keys stay with the agent",
);
