// The extension's providers. Pi's own code makes each from its configuration, here in the sandbox, so its
// keys come from the extension's `env` grants and its requests pass the extension's `net` grants.

import { existsSync } from "node:fs";
import { composeModelProvider, resolveConfiguredModelHeaders } from "pi:core/provider-composer.js";
import { isConfigValueConfigured } from "pi:core/resolve-config-value.js";
import type {
  AnyModel,
  AssistantMessageEventStream,
  AuthContext,
  Credential,
  ModelsStoreEntry,
  OAuthCredential,
  Provider,
} from "@earendil-works/pi-ai";
import type { ProviderConfig } from "@earendil-works/pi-coding-agent";
import type { Serving } from "../../pi/offers.ts";
import { revealVariables } from "../config-values.ts";
import { Replies } from "./replies.ts";

export { getApiProvider } from "../protocols.ts";

interface Registered {
  provider: Provider;
  /** Unless the extension made the provider itself. */
  config?: ProviderConfig;
  stored?: ModelsStoreEntry;
}

interface Request {
  operation:
    | "stream"
    | "streamSimple"
    | "classify"
    | "generateImages"
    | "login"
    | "refreshToken"
    | "refreshModels";
  name: string;
  credential?: Credential;
  model: string;
  context: never;
  options: { headers: object };
  callbacks: string[];
  allowNetwork: boolean;
  force?: boolean;
}

const { offers, reportError } = carrelSandbox.linking;
const registered = new Map<string, Registered>();
const NO_MODELS_FILE = { getProvider: () => undefined };
const machine: AuthContext = {
  env: async (name) => globalThis.process.env[name],
  fileExists: async (path) => existsSync(path),
};

/** The agent gets no address or header. */
function descriptions(provider: Provider): object[] {
  return modelsOf(provider).map((model) => ({ ...model, baseUrl: undefined, headers: undefined }));
}

function modelsOf(provider: Provider): readonly AnyModel[] {
  return provider.getAllModels?.() ?? provider.getModels();
}

function announce(entry: Registered, configured: boolean): void {
  const { id, name, auth, refreshModels } = entry.provider;
  offers.setProvider(id, {
    name,
    models: descriptions(entry.provider),
    apiKey: auth.apiKey && { name: auth.apiKey.name, configured },
    oauth: auth.oauth && { name: auth.oauth.name, isSubscription: auth.oauth.isSubscription },
    refreshesModels: refreshModels !== undefined,
  });
  registered.set(id, entry);
}

export function register(given: string | Provider, changes?: ProviderConfig): void {
  if (typeof given === "string") registerConfigured(given, changes);
  else registerMade(given);
}

function registerConfigured(given: string, changes?: ProviderConfig): void {
  if (!changes) throw new TypeError("registerProvider needs a configuration after the provider's name");
  const defined = Object.entries(changes).filter(([, value]) => value !== undefined);
  const config: ProviderConfig = { ...registered.get(given)?.config, ...Object.fromEntries(defined) };
  const headers = [config, ...(config.models ?? [])].flatMap((each) => Object.values(each.headers ?? {}));
  revealVariables([config.apiKey, ...headers]);
  const provider = composeModelProvider(given, undefined, NO_MODELS_FILE, config);
  announce({ provider, config }, config.apiKey !== undefined && isConfigValueConfigured(config.apiKey));
}

function registerMade(provider: Provider): void {
  const entry = { provider };
  announce(entry, false);
  const { apiKey } = provider.auth;
  const input = { ctx: machine, signal: new AbortController().signal };
  (apiKey?.check?.(input) ?? apiKey?.resolve(input))
    ?.then((found) => found && registered.get(provider.id) === entry && announce(entry, true))
    .catch(reportError);
}

export function unregister(name: string): void {
  registered.delete(name);
  offers.setProvider(name);
}

export function find(name: string): Registered {
  const entry = registered.get(name);
  if (!entry) throw new Error(`there is no provider named ${name}`);
  return entry;
}

export async function serve(request: Request, serving: Serving): Promise<unknown> {
  const entry = find(request.name);
  const { oauth } = entry.provider.auth;
  const { signal } = serving;
  const replies = new Replies(serving);
  switch (request.operation) {
    case "login":
      return oauth?.login({
        signal,
        prompt: (prompt) => replies.ask({ prompt: { ...prompt, signal: undefined } }) as Promise<string>,
        notify: (notice) => replies.tell({ notice }),
      });
    case "refreshToken":
      return oauth?.refresh(request.credential as OAuthCredential, signal);
    case "refreshModels":
      return refreshModels(entry, request, signal);
    default:
      return callModel(entry, request, replies, signal);
  }
}

async function refreshModels(entry: Registered, request: Request, signal: AbortSignal): Promise<object[]> {
  const { credential, allowNetwork, force } = request;
  await entry.provider.refreshModels?.({
    credential,
    allowNetwork,
    force,
    signal,
    stored: entry.stored,
    async publish({ persist, update }) {
      if (persist !== undefined) entry.stored = persist ?? undefined;
      update?.();
      return true;
    },
  });
  return descriptions(entry.provider);
}

async function callModel(
  entry: Registered,
  request: Request,
  replies: Replies,
  signal: AbortSignal,
): Promise<unknown> {
  const { provider, config } = entry;
  const { operation, credential } = request;
  const type = operation === "classify" ? "classifier" : operation === "generateImages" ? "image" : "chat";
  const model = modelsOf(provider).find(
    (each) => each.id === request.model && (each.type ?? "chat") === type,
  );
  const method = provider[operation as "streamSimple"];
  if (!model || !method) throw new Error(`${provider.id} has no model ${request.model} for ${operation}`);
  const resolved =
    credential?.type === "oauth"
      ? { auth: await provider.auth.oauth?.toAuth(credential), env: undefined }
      : await provider.auth.apiKey?.resolve({ ctx: machine, credential, signal });
  if (!resolved?.auth) throw new Error(`Provider is not configured: ${provider.id}`);
  const { apiKey, headers, baseUrl = model.baseUrl } = resolved.auth;
  const answer = method.call(provider, { ...model, baseUrl } as never, request.context, {
    ...request.options,
    ...replies.callbacks(request.callbacks),
    headers: {
      ...headers,
      ...resolveConfiguredModelHeaders(model, undefined, config),
      ...request.options.headers,
    },
    env: resolved.env,
    apiKey,
    signal,
  });
  return type === "chat" ? replies.forward(answer as AssistantMessageEventStream) : answer;
}
