// `@earendil-works/pi-ai` as an extension sees it: Pi's own view of the package, but with model
// calls going to the agent. This file is linked into the extension's bundle, not the snapshot.

import type { Model, ModelOptions, ModelRegistry } from "../pi/models.ts";

export * from "pi:core/extensions/pi-ai-extension-view.js";
export {
  anthropicMessagesApi,
  azureOpenAIResponsesApi,
  getApiProvider,
  mistralConversationsApi,
  openAICompletionsApi,
  openAIResponsesApi,
  streamAnthropic,
  streamOpenAICompletions,
  streamOpenAIResponses,
  streamSimpleAnthropic,
  streamSimpleOpenAICompletions,
  streamSimpleOpenAIResponses,
} from "./protocols.ts";

export function complete(model: Model, input: unknown, options?: ModelOptions): Promise<unknown> {
  return carrelSandbox.models().complete(model, input, options);
}

/** A provider of the extension's may hand its request on with its key. The agent would hand it back. */
function streamer(model: Model, options?: ModelOptions): Pick<ModelRegistry, "stream" | "streamSimple"> {
  const { KEY_PLACEHOLDER, helper, offers } = carrelSandbox.linking;
  const hasOwnKey = offers.serves(model.provider) && options?.apiKey && options.apiKey !== KEY_PLACEHOLDER;
  return hasOwnKey
    ? (helper("providers", "A provider").getApiProvider(model.api ?? "") as never)
    : carrelSandbox.models();
}

export function stream(model: Model, input: unknown, options?: ModelOptions): unknown {
  return streamer(model, options).stream(model, input, options);
}

export function completeSimple(model: Model, input: unknown, options?: ModelOptions): Promise<unknown> {
  return carrelSandbox.models().completeSimple(model, input, options);
}

export function streamSimple(model: Model, input: unknown, options?: ModelOptions): unknown {
  return streamer(model, options).streamSimple(model, input, options);
}

/** Pi's own would register with this sandbox's copy of the package, which no call goes through. */
export const registerApiProvider: unknown = /* @__PURE__ */ carrelSandbox.missing(
  "registerApiProvider",
  "is not offered; use pi.registerProvider",
);

/** It undoes `registerApiProvider`, so there is nothing for it to do. */
export function resetApiProviders(): void {}
