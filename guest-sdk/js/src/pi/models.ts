import { openModelStream } from "carrel:extension/model-streams@1.0.0";
import * as models from "carrel:extension/models@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import type { AssistantMessage, AssistantMessageEventStream } from "@earendil-works/pi-ai";
import { type Delta, failedMessage, Rebuilder } from "../linked/deltas.ts";
import { isRefusal } from "../runtime/errors.ts";
import { callOn, text, wait } from "../runtime/imports.ts";
import { KEY_PLACEHOLDER } from "../runtime/keys.ts";
import { toFailure } from "../runtime/report.ts";
import { unsupported } from "../runtime/unsupported.ts";
import { Feed } from "./feeds.ts";
import { helper } from "./helpers.ts";
import { parse, parseOptional, stringify } from "./json.ts";
import { providerApi, registeredProviders } from "./offers.ts";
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

function failure(model: Model, error: unknown): AssistantMessage {
  return failedMessage(model, toFailure(error).message, isRefusal(error, "cancelled"));
}

/** For a call whose options are the provider's own. An agent takes `reasoning` for the simple form unless told. */
function providerOptions(options?: ModelOptions): ModelOptions {
  return { ...options, simple: options?.reasoning ? false : undefined };
}

function* deltasOf(message: AssistantMessage): Generator<Delta> {
  yield { type: "start", message: { ...message, content: [] } };
  for (const [contentIndex, part] of message.content.entries()) {
    if (part.type === "toolCall") {
      yield { type: "toolcall_start", contentIndex, part };
      yield { type: "toolcall_end", contentIndex, part };
    } else if (part.type === "text" || part.type === "thinking") {
      yield { type: `${part.type}_start`, contentIndex, part: { ...part, [part.type]: "" } };
      yield { type: `${part.type}_delta`, contentIndex, delta: Reflect.get(part, part.type) };
      yield { type: `${part.type}_end`, contentIndex, part };
    }
  }
  yield {
    type: message.stopReason === "error" || message.stopReason === "aborted" ? "error" : "done",
    message,
  };
}

type Opener = (ctx: Context, request: models.ModelRequest) => number;

/** `ctx.modelRegistry`. `callId` names the call that its requests belong to at that moment. */
export class ModelRegistry {
  readonly #handle: Context;
  readonly #callId: () => number;
  readonly #open: Opener;

  constructor(handle: Context, callId: () => number, open: Opener = openModelStream) {
    this.#open = open;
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

  #written(operation: string, model: Model, input: unknown, options: ModelOptions): models.ModelRequest {
    this.#checkAddress(model);
    return {
      operation,
      provider: text(model.provider),
      id: text(model.id),
      input: stringify(input),
      options: stringify(crossing(options)),
    };
  }

  async #request<Result>(
    operation: string,
    model: Model,
    input: unknown,
    options: ModelOptions = {},
  ): Promise<Result> {
    const { signal } = options;
    const request = this.#written(operation, model, input, options);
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
      if (isRefusal(error, "cancelled", "failed")) return failure(model, error);
      throw error;
    }
  }

  /** The deltas of an answer. From an agent that cannot stream, each part of the message is one. */
  async #deltas(
    model: Model,
    input: unknown,
    options: ModelOptions,
    take: (delta: Delta) => void,
  ): Promise<void> {
    let feed: Feed<Delta>;
    try {
      const request = this.#written("complete", model, input, options);
      feed = new Feed(this.#handle, callOn(this.#handle, this.#open, request));
    } catch (error) {
      if (!isRefusal(error, "unsupported") || this.#open !== openModelStream) throw error;
      for (const delta of deltasOf(await this.#complete(model, input, options))) take(delta);
      return;
    }
    await feed.each({ call: this.#callId(), signal: options.signal }, take);
  }

  #stream(member: string, model: Model, input: unknown, options: ModelOptions): AssistantMessageEventStream {
    const { createAssistantMessageEventStream, parseStreamingJson } = helper(
      "modelStreams",
      `modelRegistry.${member}`,
    );
    const stream = createAssistantMessageEventStream();
    const rebuilder = new Rebuilder(parseStreamingJson);
    // A stream that has had its last event ignores this one.
    const end = (error: unknown): void => stream.push(rebuilder.fail(failure(model, error)));
    this.#deltas(model, input, options, (delta) => stream.push(rebuilder.next(delta))).then(
      () => end(new Error("the model's answer ended early")),
      end,
    );
    return stream;
  }

  complete(model: Model, input: unknown, options?: ModelOptions): Promise<AssistantMessage> {
    return this.#complete(model, input, providerOptions(options));
  }

  /** Its options are the same for every provider. */
  completeSimple(model: Model, input: unknown, options?: ModelOptions): Promise<AssistantMessage> {
    return this.#complete(model, input, { ...options, simple: true });
  }

  stream(model: Model, input: unknown, options?: ModelOptions): AssistantMessageEventStream {
    return this.#stream("stream", model, input, providerOptions(options));
  }

  streamSimple(model: Model, input: unknown, options?: ModelOptions): AssistantMessageEventStream {
    return this.#stream("streamSimple", model, input, { ...options, simple: true });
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
  providerApi,
  registeredProviders,
  refuse("modelRegistry", "is not offered: providers and their keys stay with the agent", [
    "getError",
    "getProvider",
    "getProviderAuth",
    "getProviderDisplayName",
    "isUsingOAuth",
    "refresh",
  ]),
);
