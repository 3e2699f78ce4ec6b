// Registers with Pi whatever the sandboxed extensions have registered with Carrel.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../error.ts";
import { GUARDS } from "../generated/events.ts";
import type { Registrations } from "../types.ts";
import type { Binding } from "./binding.ts";
import { forward, type PiEvent } from "./events.ts";
import { BACKSTOPS, RENAME, STOP_THE_RUN } from "./guards.ts";
import { nextMessage } from "./shapes.ts";
import { ToolChanges } from "./tool-changes.ts";

/** Handled whatever the extensions want: to hold prompts, and to see Pi get busy. */
const ALWAYS = ["input", "agent_start", "agent_settled", "session_before_compact", "session_before_tree"];

type On = (event: string, handler: (event: PiEvent, context: ExtensionContext) => unknown) => () => void;
type Undo = () => void;
/** It gives its undoing, where Pi has one. */
type Register = (() => Undo) | (() => void);

export class Mirror {
  readonly #binding: Binding;
  /** What Pi has, by a key that changes when it must be registered again. */
  readonly #registered = new Map<string, Undo | undefined>();
  readonly #tools: ToolChanges;
  /** It stays as it was when Pi left the session, since Pi may still run that session's handlers. */
  #guarded: ReadonlySet<string> = GUARDS;
  #echo: { channel: string; data: unknown } | undefined;

  constructor(binding: Binding) {
    this.#binding = binding;
    this.#tools = new ToolChanges(binding);
  }

  /** Whether what this event announces must not go on unless the extensions have answered. */
  isGuarded(event: string): boolean {
    return this.#guarded.has(event);
  }

  sync(): void {
    const { link, isActive } = this.#binding;
    if (!isActive) return;
    const registrations = link.session?.registrations;
    this.#guarded = link.recovering.guarded();
    const wanted = new Map(this.#wanted(registrations));
    const gone = [...this.#registered].filter(([key]) => !wanted.has(key));
    for (const [key, register] of wanted) {
      if (!this.#registered.has(key)) this.#registered.set(key, this.#attempt(register));
    }
    for (const [key, undo] of gone) {
      this.#registered.delete(key);
      undo?.();
    }
    this.#tools.want(registrations?.tools ?? []);
    link.models.offers.sync(this.#binding);
  }

  /** Passes an extension's bus message to Pi's own extensions. */
  publish(channel: string, data: unknown): void {
    this.#echo = { channel, data };
    try {
      this.#binding.pi.events.emit(channel, data);
    } finally {
      this.#echo = undefined;
    }
  }

  /** One that Pi cannot take must not keep the gates, or any other, from being registered. */
  #attempt(register: Register): Undo | undefined {
    try {
      return register() ?? undefined;
    } catch (error) {
      this.#binding.link.reports.warn(messageOf(error));
      return undefined;
    }
  }

  *#wanted(registrations?: Registrations): Generator<[string, Register]> {
    const binding = this.#binding;
    const { pi, commands, link } = binding;
    const on = pi.on as unknown as On;
    const subscribed = (registrations?.events ?? [])
      .map(({ event }) => event)
      .filter((event) => link.events.includes(event));
    const prepares = registrations?.tools.some(({ options }) => options.preparesArguments)
      ? ["message_end"]
      : [];
    const guarded = [...this.#guarded].filter((event) => event !== RENAME);
    // Any handler can stop its event, by an edit that is refused.
    const backstops = [...guarded, ...subscribed].some((event) => STOP_THE_RUN.has(event)) ? BACKSTOPS : [];
    for (const event of [...ALWAYS, ...prepares, ...subscribed, ...guarded, ...backstops]) {
      yield [`event ${event}`, () => on(event, (payload, context) => forward(binding, payload, context))];
    }
    // Pi takes one message from each handler of this event.
    const starters = subscribed.filter((event) => event === "before_agent_start").length;
    for (let count = 1; count < starters; count++) {
      yield [`message ${count}`, () => on("before_agent_start", (_, context) => nextMessage(context))];
    }
    if (!registrations) return;
    for (const each of registrations.commands)
      yield [`command ${JSON.stringify(each)}`, () => commands.register(each)];
    for (const each of registrations.shortcuts)
      yield [`key ${JSON.stringify(each)}`, () => commands.registerShortcut(each)];
    for (const flag of registrations.flags)
      yield [`flag ${JSON.stringify(flag)}`, () => registerFlag(pi, flag)];
    for (const channel of registrations.channels) yield [`channel ${channel}`, () => this.#listen(channel)];
  }

  #listen(channel: string): Undo {
    return this.#binding.pi.events.on(channel, async (data) => {
      if (this.#echo?.channel === channel && this.#echo.data === data) return;
      await this.#binding.link.session?.publish(channel, data ?? null);
    });
  }
}

function registerFlag(
  pi: ExtensionAPI,
  { name, description, isBoolean, default: value }: Registrations["flags"][number],
): void {
  if (isBoolean)
    pi.registerFlag(name, {
      description,
      type: "boolean",
      default: typeof value === "boolean" ? value : undefined,
    });
  else
    pi.registerFlag(name, {
      description,
      type: "string",
      default: typeof value === "string" ? value : undefined,
    });
}
