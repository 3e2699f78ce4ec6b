import * as models from "carrel:extension/models@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import type { AssistantMessage, AssistantMessageEventStream } from "@earendil-works/pi-ai";
import { isRefusal } from "../runtime/errors.ts";
import { callOn, text, wait } from "../runtime/imports.ts";
import { toFailure } from "../runtime/report.ts";
import { helper } from "./helpers.ts";
import { stringify } from "./json.ts";
import { refuse } from "./refuse.ts";

export interface Model {
  provider: string;
  id: string;
  api?: string;
  type?: string;
}

export type ModelOptions = { signal?: AbortSignal } & Record<string, unknown>;

/** Extensions fetch a key only to hand it to `complete`, which drops it. The agent has the real one. */
const KEY_PLACEHOLDER = "carrel-placeholder-the-agent-keeps-the-key";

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
    const all: Model[] = JSON.parse(callOn(this.#handle, models.listModels, catalogue));
    return all.filter(
      (model) => (model.type ?? "chat") === type && (!provider || model.provider === provider),
    );
  }

  #hasKey(provider: string): boolean {
    const available: Model[] = JSON.parse(callOn(this.#handle, models.listModels, "available"));
    return available.some((model) => model.provider === provider);
  }

  async #request<Result>(
    operation: string,
    model: Model,
    input: unknown,
    options?: ModelOptions,
  ): Promise<Result> {
    const { signal, apiKey: _key, headers: _headers, env: _variables, ...sampling } = options ?? {};
    const request = {
      operation,
      provider: text(model.provider),
      id: text(model.id),
      input: stringify(input),
      options: stringify(sampling),
    };
    return JSON.parse(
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
  async complete(model: Model, input: unknown, options?: ModelOptions): Promise<AssistantMessage> {
    try {
      return await this.#request("complete", model, input, options);
    } catch (error) {
      if (isRefusal(error, "cancelled", "failed")) return failedMessage(model, error);
      throw error;
    }
  }

  stream(model: Model, input: unknown, options?: ModelOptions): AssistantMessageEventStream {
    const stream = helper("streams", "modelRegistry.stream").createAssistantMessageEventStream();
    this.complete(model, input, options)
      .catch((error) => failedMessage(model, error))
      .then((message) => replay(stream, message));
    return stream;
  }

  streamSimple(model: Model, input: unknown, options?: ModelOptions): AssistantMessageEventStream {
    return this.stream(model, input, options);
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
