// Pi's `ModelRuntime`, for a session in the sandbox: the agent's models, with no keys.

import { dirname, resolve } from "node:path";
import { getAgentDir } from "pi:config.js";
import type { AssistantMessage, AssistantMessageEventStream } from "@earendil-works/pi-ai";
import type { Model, ModelOptions } from "../../pi/models.ts";

const { KEY_PLACEHOLDER, offers, subagentModels, unsupported } = carrelSandbox.linking;

/** What a session puts among a request's options for its own use, and the agent supplies for itself. */
const SESSION_OPTIONS = /^(identity|getApiKey|convertToLlm|model|toolExecution|telemetry\w*)$/;

export class ModelRuntime {
  readonly #registry = subagentModels();
  #all: Model[] | undefined;
  #available: Model[] | undefined;

  static async create(options: Record<string, unknown> = {}): Promise<ModelRuntime> {
    for (const name of ["authPath", "modelsPath", "credentials"]) {
      const given = options[name];
      if (given && (typeof given !== "string" || dirname(resolve(given)) !== getAgentDir()))
        throw unsupported(
          `The option ${name} of ModelRuntime.create`,
          "is not offered: models are the agent's",
        );
    }
    return new ModelRuntime();
  }

  async refresh(): Promise<{ aborted: boolean; errors: Map<string, Error> }> {
    this.#all = undefined;
    this.#available = undefined;
    return { aborted: false, errors: new Map() };
  }

  getModels(provider?: string): Model[] {
    this.#all ??= this.#registry.getAll();
    return this.#all.filter((model) => !provider || model.provider === provider);
  }

  getAvailableSnapshot(): Model[] {
    this.#available ??= this.#registry.getAvailable();
    return this.#available;
  }

  async getAvailable(provider?: string): Promise<Model[]> {
    return this.getAvailableSnapshot().filter((model) => !provider || model.provider === provider);
  }

  getModel(provider: string, id: string): Model | undefined {
    const isIt = (model: Model): boolean => model.provider === provider && model.id === id;
    // The whole catalogue is some megabytes.
    return this.getAvailableSnapshot().find(isIt) ?? this.getModels().find(isIt);
  }

  getPhysicalModel(provider: string, id: string): Model | undefined {
    const model = this.getModel(provider, id);
    return model?.api === "pi-virtual" ? undefined : model;
  }

  hasConfiguredAuth(provider: string): boolean {
    return this.getAvailableSnapshot().some((model) => model.provider === provider);
  }

  async checkAuth(provider: string): Promise<object | undefined> {
    return this.hasConfiguredAuth(provider) ? { type: "api_key" } : undefined;
  }

  async getAuth(of: string | Model): Promise<object | undefined> {
    const provider = typeof of === "string" ? of : of.provider;
    return this.hasConfiguredAuth(provider) ? { auth: { apiKey: KEY_PLACEHOLDER } } : undefined;
  }

  /** Here every provider has the placeholder for its key. */
  isUsingOAuth(): boolean {
    return false;
  }

  /** Nothing is registered with this object itself. */
  getRegisteredProviderIds(): string[] {
    return [];
  }

  /** One that the extension has given to the agent is here already. */
  registerProvider(name: string): void {
    if (!offers.serves(name))
      throw unsupported("Registering a provider for one session", "is not offered; use pi.registerProvider");
  }

  registerNativeProvider({ id }: { id: string }): void {
    this.registerProvider(id);
  }

  streamSimple(model: Model, context: unknown, options: ModelOptions = {}): AssistantMessageEventStream {
    // A session always passes its callbacks. Whether they would do anything is checked as it is made.
    const kept = Object.entries(options).filter(
      ([name, value]) => typeof value !== "function" && !SESSION_OPTIONS.test(name),
    );
    return this.#registry.streamSimple(model, context, Object.fromEntries(kept));
  }

  completeSimple(model: Model, context: unknown, options?: ModelOptions): Promise<AssistantMessage> {
    return this.streamSimple(model, context, options).result();
  }

  stream(model: Model, context: unknown, options?: ModelOptions): AssistantMessageEventStream {
    return this.#registry.stream(model, context, options);
  }

  complete(model: Model, context: unknown, options?: ModelOptions): Promise<AssistantMessage> {
    return this.stream(model, context, options).result();
  }
}

const REFUSED = `cancelDeferred classify fetchDeferred generateImages getAllAvailable getAllModels getAvailableOfType
  getError getModelOfType getModelsOfType getProvider getProviderAuthStatus getProviders isUsingSubscription
  listCredentials login logout registerVirtualModel removeRuntimeApiKey resolveModel setRuntimeApiKey streamDeferred
  unregisterProvider unregisterVirtualModel`;

for (const name of REFUSED.split(/\s+/)) {
  Reflect.set(ModelRuntime.prototype, name, () => {
    const what = name === "resolveModel" ? "A virtual model in createAgentSession" : `ModelRuntime.${name}`;
    throw unsupported(what, "is not offered: providers and their keys stay with the agent");
  });
}
