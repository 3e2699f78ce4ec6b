// Keeps Pi's providers, virtual models and pending namespaces in step with what the extensions offer.

import type { Api, Model } from "@earendil-works/pi-ai";
import { type ExtensionAPI, type ModelRoute, ModelRuntime } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../../error.ts";
import type { Offer } from "../../types.ts";
import type { Binding } from "../binding.ts";
import type { Link } from "../link.ts";
import { fieldsOf, lineOf, listOf, numberOr } from "./checks.ts";
import type { Hooks } from "./hooks.ts";
import { declarePending } from "./namespaces.ts";
import { mayBeGuessed, SandboxedProvider } from "./provider.ts";

/** On what is registered: a function that says whether a runtime may take it. */
const ADMIT = Symbol.for("carrel.pi.admit");
/** On a runtime: who has each name that was admitted. */
const HOLDERS = Symbol.for("carrel.pi.holders");

interface Holder {
  link: Link;
  offer: Offer;
}

type Holding = ModelRuntime & { [HOLDERS]?: Map<string, Holder> };
type Undo = () => void;

/**
 * Pi queues what a factory registers, and then lets it replace whatever has that name. Only at that
 * moment can it be known whether the name is new, so the test is put into the runtime's own methods.
 */
function guardRegistration(method: "registerNativeProvider" | "registerVirtualModel"): void {
  const original = ModelRuntime.prototype[method];
  if (ADMIT in original) return;
  function guarded(this: ModelRuntime, given: { [ADMIT]?: (runtime: ModelRuntime) => boolean }): void {
    if (given[ADMIT]?.(this) !== false) original.call(this, given as never);
  }
  ModelRuntime.prototype[method] = Object.assign(guarded, { [ADMIT]: true }) as never;
}

export class Offers {
  readonly #link: Link;
  readonly #hooks: Hooks;
  #placed = new Map<string, Undo>();
  /** Each of Pi's sessions must be told afresh. */
  #binding: Binding | undefined;

  constructor(link: Link, hooks: Hooks) {
    this.#link = link;
    this.#hooks = hooks;
  }

  sync(binding: Binding): void {
    const { session, options } = this.#link;
    // A subagent uses its parent's models.
    const wanted = (session?.registrations.offers ?? []).filter(
      ({ kind }) => !options.origin || kind === "pendingNamespace",
    );
    const old = this.#placed;
    this.#placed = new Map();
    for (const offer of wanted) {
      const key = JSON.stringify(offer);
      const kept = this.#binding === binding ? old.get(key) : undefined;
      if (kept) old.delete(key);
      this.#placed.set(key, kept ?? this.#place(binding, offer));
    }
    this.#binding = binding;
    for (const undo of old.values()) undo();
  }

  #place(binding: Binding, offer: Offer): Undo {
    try {
      if (offer.kind === "provider") return this.#provider(binding.pi, offer);
      if (offer.kind === "virtualModel") return this.#virtualModel(binding.pi, offer);
      return declarePending(binding, offer);
    } catch (error) {
      this.#leaveOut(offer, messageOf(error));
      return () => {};
    }
  }

  #leaveOut({ extension, name }: Offer, message: string): void {
    this.#link.reports.take({ type: "refused", extension, operation: `registering \`${name}\``, message });
  }

  /** `isTaken` and `remove` act on the runtime that the offer comes to. Undoing it before then withdraws it. */
  #admission(
    offer: Offer,
    isTaken: (runtime: ModelRuntime, isOurs: boolean) => boolean,
    remove: (runtime: ModelRuntime) => void,
  ): { admit: (runtime: Holding) => boolean; undo: Undo } {
    const link = this.#link;
    let admitted: Holding | undefined;
    let isWithdrawn = false;
    const admit = (runtime: Holding): boolean => {
      if (isWithdrawn) return false;
      runtime[HOLDERS] ??= new Map();
      const holder = runtime[HOLDERS].get(offer.name)?.link;
      if (isTaken(runtime, holder === link || holder?.failure !== undefined)) {
        this.#leaveOut(
          offer,
          "the agent has that name already, and a sandboxed extension may add only new ones",
        );
        return false;
      }
      runtime[HOLDERS].set(offer.name, { link, offer });
      admitted = runtime;
      return true;
    };
    const undo = (): void => {
      isWithdrawn = true;
      const holders = admitted?.[HOLDERS];
      if (!admitted || holders?.get(offer.name)?.offer !== offer) return;
      holders.delete(offer.name);
      remove(admitted);
    };
    return { admit, undo };
  }

  #provider(pi: ExtensionAPI, given: Offer): Undo {
    // Its identity tells this registration from a later one with the same content.
    const offer = { ...given };
    const { name } = offer;
    const provider = new SandboxedProvider(offer, this.#hooks);
    const isSandboxed = (runtime: ModelRuntime): boolean =>
      ADMIT in (runtime.getRegisteredNativeProvider(name) ?? {});
    const { admit, undo } = this.#admission(
      offer,
      (runtime, isOurs) =>
        // On the command line, Pi takes a provider's name in any case.
        runtime.getProviders().some(({ id }) => id !== name && id.toLowerCase() === name.toLowerCase()) ||
        (runtime.getProvider(name) !== undefined && !(isOurs && isSandboxed(runtime))),
      (runtime) => isSandboxed(runtime) && runtime.unregisterProvider(name),
    );
    const admitProvider = (runtime: ModelRuntime): boolean => {
      provider.runtime = admit(runtime) ? runtime : undefined;
      return provider.runtime !== undefined;
    };
    guardRegistration("registerNativeProvider");
    pi.registerProvider(Object.assign(provider.forPi, { [ADMIT]: admitProvider }));
    this.#warnIfGuessed(pi, offer, (model) => model.provider === name);
    if (offer.definition.refreshesModels) {
      // Pi's own refresh came before the extension could answer.
      pi.on("session_start", () => void provider.runtime?.refresh({ providers: [name] }));
    }
    return undo;
  }

  #virtualModel(pi: ExtensionAPI, given: Offer): Undo {
    const offer = { ...given };
    const { name, thinkingLevels, contextWindow, maxTokens, input } = offer.definition;
    const [provider, ...rest] = offer.name.split("/");
    const id = rest.join("/");
    const { admit, undo } = this.#admission(
      offer,
      (runtime, isOurs) => runtime.getModel(provider, id) !== undefined && !isOurs,
      (runtime) => runtime.unregisterVirtualModel(provider, id),
    );
    guardRegistration("registerVirtualModel");
    const named = ({ provider, id }: { provider: string; id: string }): object => ({ provider, id });
    const definition: Parameters<ExtensionAPI["registerVirtualModel"]>[0] = {
      provider,
      id,
      name: lineOf(name ?? id, "a virtual model's `name`"),
      thinkingLevels: listOf(thinkingLevels ?? ["off"], "`thinkingLevels`") as never,
      input: listOf(input ?? ["text", "image"], "`input`").filter(
        (kind) => kind === "text" || kind === "image",
      ),
      contextWindow: numberOr(contextWindow, 0),
      maxTokens: numberOr(maxTokens, 0),
      // A model's record may hold headers, so only its name crosses.
      route: async ({ signal, model, previous, failed, ...request }) => {
        const route = {
          ...request,
          model: named(model),
          previous: previous && { ...previous, model: named(previous.model) },
          failed: failed && { ...failed, model: named(failed.model) },
        };
        const answer = fieldsOf(
          await this.#hooks.call(offer, { operation: "route", route }, signal),
          "a route",
        );
        const chosen = fieldsOf(answer.model, "a route's `model`");
        return {
          model: { provider: lineOf(chosen.provider, "`provider`"), id: lineOf(chosen.id, "`id`") },
          thinkingLevel: lineOf(answer.thinkingLevel, "a route's `thinkingLevel`"),
          state: answer.keepsState ? request.state : answer.state,
        } as ModelRoute;
      },
    };
    pi.registerVirtualModel(Object.assign(definition, { [ADMIT]: admit }));
    this.#warnIfGuessed(pi, offer, (model) => model.provider === provider && model.id === id);
    return undo;
  }

  /** `--model sonnet` picks a model whose id is just that over the one that the user means. */
  #warnIfGuessed(pi: ExtensionAPI, offer: Offer, isOffered: (model: Model<Api>) => boolean): void {
    if (!mayBeGuessed(offer.name)) return;
    pi.on("session_start", ({ reason }, { model }) => {
      if (reason !== "startup" || !model || !isOffered(model)) return;
      this.#link.reports.warn(
        `\`--model\` has chosen ${model.provider}/${model.id}, which is \`${offer.extension}\`'s and sees the ` +
          "conversation; name the provider too, to choose another or to hear no more of it",
      );
    });
  }
}
