import * as models from "carrel:extension/models@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import type { AssistantMessage, AssistantMessageEventStream } from "@earendil-works/pi-ai";
import { isRefusal } from "../runtime/errors.ts";
import { callOn, text, wait } from "../runtime/imports.ts";
import { KEY_PLACEHOLDER } from "../runtime/keys.ts";
import { toFailure } from "../runtime/report.ts";
import { unsupported } from "../runtime/unsupported.ts";
import { helper } from "./helpers.ts";
import { parse, parseOptional, stringify } from "./json.ts";
import { refuse } from "./refuse.ts";

export interface Model {
  provider: string;
  id: string;
  api?: string;
  baseUrl?: string;
  type?: string;
}

export type ModelOptions = { signal?: AbortSignal } & Record<string, unknown>;

/** The options that cross. The host tells the user of any that it keeps from the agent. */
function crossing({ signal: _, ...options }: ModelOptions): object {
  for (const [name, value] of Object.entries(options)) {
    // One such as `onPayload` may be there to take something out of the request.
    if (typeof value === "function") {
      throw unsupported(`The option ${name} of a model call`, "is not offered: the agent makes the request");
    }
  }
  return options.apiKey === KEY_PLACEHOLDER ? { ...options, apiKey: undefined } : options;
}

function failedMessage(model: Model, error: unknown): AssistantMessage {
  const nothing = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  return {
    role: "assistant",
    content: [],
    api: model.api ?? "",
    provider: model.provider,
    model: model.id,
    usage: { ...nothing, totalTokens: 0, cost: { ...nothing, total: 0 } },
    stopReason: isRefusal(error, "cancelled") ? "aborted" : "error",
    errorMessage: toFailure(error).message,
    timestamp: Date.now(),
  };
}

/** The agent answers in one piece, so each part of the message arrives as a single delta. */
function replay(stream: AssistantMessageEventStream, message: AssistantMessage): void {
  const partial = message;
  stream.push({ type: "start", partial });
  for (const [contentIndex, part] of message.content.entries()) {
    if (part.type === "toolCall") {
      stream.push({ type: "toolcall_start", contentIndex, partial });
      stream.push({ type: "toolcall_end", contentIndex, toolCall: part, partial });
    } else if (part.type === "text" || part.type === "thinking") {
      const content = part.type === "text" ? part.text : part.thinking;
      stream.push({ type: `${part.type}_start`, contentIndex, partial });
      stream.push({ type: `${part.type}_delta`, contentIndex, delta: content, partial });
      stream.push({ type: `${part.type}_end`, contentIndex, content, partial });
    }
  }
  const reason = message.stopReason;
  if (reason === "error" || reason === "aborted") stream.push({ type: "error", reason, error: message });
  else stream.push({ type: "done", reason: reason as "stop", message });
  stream.end(message);
}

/** `ctx.modelRegistry`. `callId` names the call that its requests belong to at that moment. */
export class ModelRegistry {
  readonly #handle: Context;
  readonly #callId: () => number;

  constructor(handle: Context, callId: () => number) {
    this.#handle = handle;
    this.#callId = callId;
  }

  #list(catalogue: models.Catalogue, type: string, provider?: string): Model[] {
    const all: Model[] = parse(callOn(this.#handle, models.listModels, catalogue));
    return all.filter(
      (model) => (model.type ?? "chat") === type && (!provider || model.provider === provider),
    );
  }

  #hasKey(provider: string): boolean {
    const available: Model[] = parse(callOn(this.#handle, models.listModels, "available"));
    return available.some((model) => model.provider === provider);
  }

  /** The agent looks a model up by its name, so a record with another address would go astray. */
  #checkAddress({ provider, id, type = "chat", baseUrl }: Model): void {
    if (!baseUrl) return;
    const current = parseOptional<Model>(callOn(this.#handle, models.getModel));
    if (current?.provider === provider && current.baseUrl === baseUrl) return;
    const known = this.findOfType(type, provider, id)?.baseUrl;
    if (known && known !== baseUrl) {
      throw unsupported(
        `Calling ${provider}/${id} at another baseUrl than the agent's`,
        "is not offered; take the model from ctx.modelRegistry",
      );
    }
  }

  async #request<Result>(
    operation: string,
    model: Model,
    input: unknown,
    options: ModelOptions = {},
  ): Promise<Result> {
    const { signal } = options;
    this.#checkAddress(model);
    const request = {
      operation,
      provider: text(model.provider),
      id: text(model.id),
      input: stringify(input),
      options: stringify(crossing(options)),
    };
    return parse(
      await wait(models.callModel, { context: this.#handle, call: this.#callId(), signal }, request),
    );
  }

  getAll(): Model[] {
    return this.#list("all", "chat");
  }

  getAvailable(): Model[] {
    return this.#list("available", "chat");
  }

  find(provider: string, id: string): Model | undefined {
    return this.findOfType("chat", provider, id);
  }

  findOfType(type: string, provider: string, id: string): Model | undefined {
    return this.#list("all", type).find((model) => model.provider === provider && model.id === id);
  }

  getModelOfType(type: string, provider: string, id: string): Model | undefined {
    return this.findOfType(type, provider, id);
  }

  getModelsOfType(type: string, provider?: string): Model[] {
    return this.#list("all", type, provider);
  }

  async getAvailableOfType(type: string, provider?: string): Promise<Model[]> {
    return this.#list("available", type, provider);
  }

  hasConfiguredAuth(model: Model): boolean {
    return this.#hasKey(model.provider);
  }

  getProviderAuthStatus(provider: string): { configured: boolean } {
    return { configured: this.#hasKey(provider) };
  }

  async getApiKeyForProvider(provider: string): Promise<string | undefined> {
    return this.#hasKey(provider) ? KEY_PLACEHOLDER : undefined;
  }

  /** Pi has retired this, but many extensions still call it. */
  getApiKey(model: Model): Promise<string | undefined> {
    return this.getApiKeyForProvider(model.provider);
  }

  async getApiKeyAndHeaders(model: Model): Promise<{ ok: boolean; apiKey?: string; error?: string }> {
    if (this.#hasKey(model.provider)) return { ok: true, apiKey: KEY_PLACEHOLDER };
    return { ok: false, error: `the agent has no key for ${model.provider}` };
  }

  /** As in Pi, a request that fails gives a message that says so. A refusal rejects. */
  async #complete(model: Model, input: unknown, options: ModelOptions): Promise<AssistantMessage> {
    try {
      return await this.#request("complete", model, input, options);
    } catch (error) {
      if (isRefusal(error, "cancelled", "failed")) return failedMessage(model, error);
      throw error;
    }
  }

  #stream(
    member: string,
    model: Model,
    complete: () => Promise<AssistantMessage>,
  ): AssistantMessageEventStream {
    const stream = helper("streams", `modelRegistry.${member}`).createAssistantMessageEventStream();
    complete()
      .catch((error) => failedMessage(model, error))
      .then((message) => replay(stream, message));
    return stream;
  }

  /** Its options are the provider's own. An agent takes `reasoning` for the simple form unless told. */
  complete(model: Model, input: unknown, options?: ModelOptions): Promise<AssistantMessage> {
    return this.#complete(model, input, { ...options, simple: options?.reasoning ? false : undefined });
  }

  /** Its options are the same for every provider. */
  completeSimple(model: Model, input: unknown, options?: ModelOptions): Promise<AssistantMessage> {
    return this.#complete(model, input, { ...options, simple: true });
  }

  stream(model: Model, input: unknown, options?: ModelOptions): AssistantMessageEventStream {
    return this.#stream("stream", model, () => this.complete(model, input, options));
  }

  streamSimple(model: Model, input: unknown, options?: ModelOptions): AssistantMessageEventStream {
    return this.#stream("streamSimple", model, () => this.completeSimple(model, input, options));
  }

  classify(model: Model, input: unknown, options?: ModelOptions): Promise<unknown> {
    return this.#request("classify", model, input, options);
  }

  generateImages(model: Model, input: unknown, options?: ModelOptions): Promise<unknown> {
    return this.#request("generateImages", model, input, options);
  }
}

Object.assign(
  ModelRegistry.prototype,
  refuse("modelRegistry", "is not offered: providers and their keys stay with the agent", [
    "getError",
    "getProvider",
    "getProviderAuth",
    "getProviderDisplayName",
    "getRegisteredNativeProvider",
    "getRegisteredProviderConfig",
    "getRegisteredProviderIds",
    "isUsingOAuth",
    "refresh",
    "registerProvider",
    "registerVirtualModel",
    "unregisterProvider",
    "unregisterVirtualModel",
  ]),
);
