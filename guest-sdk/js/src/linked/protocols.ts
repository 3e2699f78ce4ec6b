// Pi's clients for the providers' protocols, for an extension that makes requests with a key of its own.
// Each is large, so the builder links only those that the source names.

import type { ProviderStreams } from "@earendil-works/pi-ai";
import { lazyStream } from "@earendil-works/pi-ai/api/lazy";
import { normalizeContext } from "@earendil-works/pi-ai/utils/transcript";
import { helperOf, PROTOCOLS } from "./protocol-names.ts";

function protocol(api: string): ProviderStreams {
  const { helper, unsupported } = carrelSandbox.linking;
  const method =
    (name: "stream" | "streamSimple"): ProviderStreams["streamSimple"] =>
    (model, context, options) =>
      lazyStream(model, async () => {
        if (!(api in PROTOCOLS))
          throw unsupported(`The protocol ${api}`, `is not one of ${Object.keys(PROTOCOLS).join(", ")}`);
        return helper(helperOf(api), `The protocol ${api}`)[name](model, normalizeContext(context), options);
      });
  return { stream: method("stream"), streamSimple: method("streamSimple") };
}

export { protocol as getApiProvider };

export const anthropicMessagesApi = (): ProviderStreams => protocol("anthropic-messages");
export const azureOpenAIResponsesApi = (): ProviderStreams => protocol("azure-openai-responses");
export const mistralConversationsApi = (): ProviderStreams => protocol("mistral-conversations");
export const openAICompletionsApi = (): ProviderStreams => protocol("openai-completions");
export const openAIResponsesApi = (): ProviderStreams => protocol("openai-responses");

// Their older names.
type Stream = ProviderStreams["streamSimple"];
export const streamAnthropic: Stream = (...args) => anthropicMessagesApi().stream(...args);
export const streamOpenAICompletions: Stream = (...args) => openAICompletionsApi().stream(...args);
export const streamOpenAIResponses: Stream = (...args) => openAIResponsesApi().stream(...args);
export const streamSimpleAnthropic: Stream = (...args) => anthropicMessagesApi().streamSimple(...args);
export const streamSimpleOpenAICompletions: Stream = (...args) =>
  openAICompletionsApi().streamSimple(...args);
export const streamSimpleOpenAIResponses: Stream = (...args) => openAIResponsesApi().streamSimple(...args);
