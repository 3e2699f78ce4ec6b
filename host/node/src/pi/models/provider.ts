// A provider that an extension serves, as Pi sees it. Pi gets only the models' descriptions. Keys,
// headers and addresses stay in the sandbox, so Pi never expands, runs or sends anything of the extension's.

import {
  type AnyModel,
  type Api,
  type ApiKeyAuth,
  type AssistantMessageEventStream,
  type AuthInteraction,
  type Credential,
  createAssistantMessageEventStream,
  type Model,
  type OAuthAuth,
  type OAuthCredential,
  type Provider,
  parseStreamingJson,
  type RefreshModelsContext,
  type SimpleStreamOptions,
} from "@earendil-works/pi-ai";
import type { ModelRuntime } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../../error.ts";
import { failedMessage, Rebuilder } from "../../generated/deltas.ts";
import type { Fields, Offer } from "../../types.ts";
import { plainText } from "../checks.ts";
import { isPiCommand } from "../shared.ts";
import {
  checkedDelta,
  checkedModel,
  checkedNotice,
  checkedPrompt,
  fieldsOf,
  lineOf,
  listOf,
  numberOr,
} from "./checks.ts";
import type { Hooks } from "./hooks.ts";

/** What Pi and its other extensions get for a key. */
const NO_KEY = "carrel-the-extension-has-the-key";
/** Where a stored credential names the extension that it was given for. */
const OWNER = "CARREL_EXTENSION";
/** The options of a request that are no keys or callbacks, and say nothing of the agent's machine. */
const OPTIONS =
  `cacheRetention effort maxRetries maxRetryDelayMs maxTokens metadata reasoning reasoningEffort reasoningSummary
  samplingParams serviceTier sessionId temperature thinkingBudgets timeoutMs toolChoice transport`.split(
    /\s+/,
  );
const CREDENTIAL_HEADER = /auth|key|secret|cookie|credential|password|signature|jwt|token/i;

/** Several times the longest answer of any model. It is kept in Pi's own memory. */
const LONGEST_ANSWER = 256 * 1024 * 1024;

/** Whether Pi's command line chooses a model without spelling this name, and so may not mean it. */
export function mayBeGuessed(name: string): boolean {
  const isName = (word: string, index: number): boolean =>
    word.startsWith(`${name}/`) ||
    (word === name && (name.includes("/") || process.argv[index - 1] === "--provider"));
  return isPiCommand() && process.argv.some((word) => /^--models?$/.test(word)) && !process.argv.some(isName);
}

export class SandboxedProvider {
  /** Where it has been let in. Until then it serves nothing. */
  runtime: ModelRuntime | undefined;
  readonly forPi: Provider;
  readonly #offer: Offer;
  readonly #hooks: Hooks;
  #models: AnyModel[];
  /** The one that Pi last resolved, in the extension's own form. */
  #credential: unknown;

  constructor(offer: Offer, hooks: Hooks) {
    this.#offer = offer;
    this.#hooks = hooks;
    const { name: id, definition } = offer;
    this.#models = this.#checked(definition.models);
    const other = (operation: string) => (model: AnyModel, context: unknown, options?: SimpleStreamOptions) =>
      this.#call(operation, this.#request(model, context, options), options?.signal) as Promise<never>;
    this.forPi = {
      id,
      name: this.#label(definition.name ?? id),
      auth: {
        ...(definition.apiKey ? { apiKey: this.#apiKey(fieldsOf(definition.apiKey, "`apiKey`")) } : {}),
        ...(definition.oauth ? { oauth: this.#oauth(fieldsOf(definition.oauth, "`oauth`")) } : {}),
      },
      getModels: () => this.#models.filter((model) => !("type" in model)) as Model<Api>[],
      getAllModels: () => this.#models,
      refreshModels: definition.refreshesModels ? (context) => this.#refresh(context) : undefined,
      stream: (model, context, options) =>
        this.#stream("stream", model, context, options as SimpleStreamOptions),
      streamSimple: (model, context, options) => this.#stream("streamSimple", model, context, options),
      classify: other("classify") as Provider["classify"],
      generateImages: other("generateImages") as Provider["generateImages"],
    };
  }

  #label(name: unknown): string {
    return `${lineOf(name, "a provider's `name`")} [${this.#offer.extension}]`;
  }

  #checked(models: unknown): AnyModel[] {
    return listOf(models, "a provider's `models`").map((model) => checkedModel(this.#offer.name, model));
  }

  async #call(operation: string, fields: Fields, signal?: AbortSignal, reply?: (message: Fields) => unknown) {
    if (!this.runtime)
      throw new Error("this version of Pi cannot take a provider from a sandboxed extension");
    return this.#hooks.call(this.#offer, { ...fields, operation }, signal, reply);
  }

  /** A credential that was stored under this name for other code is not the extension's to see. */
  #own(credential: Credential | undefined): unknown {
    const { name, extension } = this.#offer;
    if (!credential) return undefined;
    if (credential.type === "oauth" && credential[OWNER] === extension) return credential.credential;
    const isGiven = this.runtime?.getProviderAuthStatus(name).source === "runtime" && !mayBeGuessed(name);
    if (credential.type === "api_key" && (isGiven || credential.env?.[OWNER] === extension))
      return { type: "api_key", key: credential.key };
    throw new Error(
      `the stored credential for \`${name}\` was not given for \`${extension}\`; run /login again`,
    );
  }

  #apiKey({ name, configured }: Fields): ApiKeyAuth {
    const { extension } = this.#offer;
    const source = `the extension ${extension}`;
    return {
      name: this.#label(name ?? "API key"),
      // Pi runs a stored key that begins with `!`, so only the user may write one.
      login: async (interaction) => ({
        type: "api_key",
        key: await interaction.prompt({ type: "secret", message: `[${extension}] Enter API key` }),
        env: { [OWNER]: extension },
      }),
      check: async ({ credential }) =>
        credential?.key || configured ? { type: "api_key", source } : undefined,
      resolve: async ({ credential }) => {
        // A caller may hand back the key that it was given.
        if (credential?.key !== NO_KEY) this.#credential = this.#own(credential);
        return credential?.key || configured ? { auth: { apiKey: NO_KEY }, source } : undefined;
      },
    };
  }

  #oauth({ name, isSubscription }: Fields): OAuthAuth {
    const stored = (value: unknown): OAuthCredential => {
      const credential = fieldsOf(value, "a credential");
      const expires = numberOr(credential.expires, 0);
      return {
        type: "oauth",
        access: NO_KEY,
        refresh: NO_KEY,
        expires,
        [OWNER]: this.#offer.extension,
        credential,
      };
    };
    return {
      name: this.#label(name ?? this.#offer.name),
      isSubscription: isSubscription === true,
      login: async (interaction) =>
        stored(
          await this.#call("login", {}, interaction.signal, (message) =>
            this.#interact(interaction, message),
          ),
        ),
      refresh: async (credential, signal) =>
        stored(await this.#call("refreshToken", { credential: this.#own(credential) }, signal)),
      toAuth: async (credential) => {
        this.#credential = this.#own(credential);
        return { apiKey: NO_KEY };
      },
    };
  }

  #interact(interaction: AuthInteraction, { prompt, notice }: Fields): unknown {
    const { extension } = this.#offer;
    return prompt
      ? interaction.prompt(checkedPrompt(extension, prompt))
      : interaction.notify(checkedNotice(extension, notice));
  }

  /** Pi asks before the extension has started, and then gets the list that it stored last time. */
  async #refresh({
    credential,
    stored,
    publish,
    allowNetwork,
    force,
    signal,
  }: RefreshModelsContext): Promise<void> {
    const isLive = this.#hooks.canCall;
    if (!isLive && !stored) return;
    const request = { credential: this.#own(credential), allowNetwork, force };
    const models = this.#checked(
      isLive ? await this.#call("refreshModels", request, signal) : stored?.models,
    );
    const update = (): void => {
      this.#models = models;
    };
    await publish(
      isLive && allowNetwork ? { persist: { models, checkedAt: Date.now() }, update } : { update },
    );
  }

  #request(model: AnyModel, context: unknown, options: SimpleStreamOptions = {}): Fields {
    const headers = Object.entries(options.headers ?? {}).filter(([name]) => !CREDENTIAL_HEADER.test(name));
    const kept = Object.entries(options).filter(([name]) => OPTIONS.includes(name));
    return {
      model: model.id,
      context,
      credential: this.#credential,
      options: { ...Object.fromEntries(kept), headers: Object.fromEntries(headers) },
      callbacks: ["onPayload", "onResponse", "onProviderStreamEvent"].filter((name) =>
        Reflect.get(options, name),
      ),
    };
  }

  #stream(
    operation: string,
    model: Model<Api>,
    context: unknown,
    options: SimpleStreamOptions = {},
  ): AssistantMessageEventStream {
    const stream = createAssistantMessageEventStream();
    const rebuilder = new Rebuilder(parseStreamingJson);
    let length = 0;
    const reply = async ({ deltas, payload, response, streamEvents }: Fields): Promise<unknown> => {
      if (payload !== undefined) {
        const changed = await options.onPayload?.(payload, model);
        // A stopped request is one that cannot be written, and must fail here.
        return JSON.parse(JSON.stringify(changed ?? payload));
      }
      if (response) await options.onResponse?.(checkedResponse(response), model);
      for (const event of listOf(streamEvents ?? [], "`streamEvents`"))
        await options.onProviderStreamEvent?.(event, model);
      length += JSON.stringify(deltas ?? []).length;
      if (length > LONGEST_ANSWER) {
        const error = new Error("a provider's answer may have at most 256 MiB");
        end(error);
        throw error;
      }
      for (const delta of listOf(deltas ?? [], "`deltas`"))
        stream.push(rebuilder.next(checkedDelta(delta, model)));
      return null;
    };
    // A stream that has had its last event ignores this one.
    const end = (cause: unknown): void => {
      const isAborted = options.signal?.aborted === true;
      const text = isAborted ? "Request was aborted" : plainText(messageOf(cause));
      stream.push(rebuilder.fail(failedMessage(model, text, isAborted)));
    };
    this.#call(operation, this.#request(model, context, options), options.signal, reply).then(
      () => end(`the provider \`${model.provider}\` ended without an answer`),
      end,
    );
    return stream;
  }
}

function checkedResponse(value: unknown): { status: number; headers: Record<string, string> } {
  const { status, headers } = fieldsOf(value, "a response");
  const pairs = Object.entries(fieldsOf(headers, "a response's `headers`"));
  return {
    status: numberOr(status, 0),
    headers: Object.fromEntries(pairs.map(([name, text]) => [name, lineOf(text, "a header")])),
  };
}
