import type { Bundle } from "./bundle.ts";
import type { Source } from "./package.ts";

/** What the SDK is told of the extension, as `sandbox.facts`. */
export function factsOf(_source: Source, _bundle: Bundle): object {
  return {};
}
