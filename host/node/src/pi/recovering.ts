// Which events are guarded, and what the user says about a guard that cannot decide.
//
// The server holds an event for the extensions that it has, and has the user asked through `askAbout`.
// It cannot know of three kinds of failure, so those are held and asked about here: its own, a required
// extension that could not be loaded, and a guard that was lost with an earlier server.

import type { Recovery } from "../agent.ts";
import { hasKind, messageOf } from "../error.ts";
import { GUARDS } from "../generated/events.ts";
import type { Failure, Registrations } from "../types.ts";
import type { Missing } from "./catalogue.ts";
import type { Link } from "./link.ts";
import { put, type Question } from "./question.ts";

type Guard = Registrations["events"][number];

const AFRESH = "Try again, with its state reset";

export class Recovering {
  /** Nothing is known of what these would guard, so they hold every guarded event. */
  missing: Missing[] = [];
  /** Whether the user chose to go on without Carrel, which has failed. */
  isWaived = false;
  readonly #link: Link;
  /** The missing extensions that the user chose to go on without. */
  readonly #without = new Set<string>();
  /** The guards in the latest registrations, and the process that those came from. */
  #guards: Guard[] = [];
  #server: number | undefined;
  /** Those that an earlier server had. One that was subscribed late may not be there in this one. */
  #lost: Guard[] = [];
  /** The question that is open or waits for its turn, with what follows from it, by its subject. */
  readonly #open = new Map<string, Promise<Recovery>>();
  #lastQuestion: Promise<unknown> = Promise.resolve();
  #isDismissed = false;
  #isHopeless = false;

  constructor(link: Link) {
    this.#link = link;
  }

  isWithout(extension: string): boolean {
    return this.#without.has(extension);
  }

  /** The events that must not go on without an answer. */
  guarded(): ReadonlySet<string> {
    if (this.isWaived) return new Set();
    if (!this.#link.session || this.#holding().length > 0) return GUARDS;
    return new Set([...this.#guards, ...this.#lost].map(({ event }) => event));
  }

  registered({ events }: Registrations, server: number | undefined): void {
    const earlier = this.#guards;
    const isRestart = server !== this.#server && this.#link.binding?.running;
    this.#guards = events.filter(({ guard }) => guard);
    this.#server = server;
    if (isRestart) this.#lost.push(...earlier.filter((guard) => !this.#has(guard)));
  }

  beginEpoch(reason: string): void {
    this.isWaived = false;
    this.#isDismissed = false;
    this.#lost = [];
    if (reason === "reload") this.#without.clear();
  }

  /** The user has asked for something, and may be asked again. */
  rearm(): void {
    this.#isDismissed = false;
  }

  /** For a failure that no answer can mend, or where one session's user would answer for another's. */
  giveUp(): void {
    this.#isHopeless = true;
    this.isWaived = false;
  }

  /** For the server's `recover`. */
  askAbout(failure: Failure, signal: AbortSignal): Promise<Recovery> {
    const { extension, event, kind, message } = failure;
    const cause = `\`${extension}\` could not decide on ${event}: ${message}`;
    return this.#ask(
      { cause, retry: kind === "restarted" ? AFRESH : "Try again", without: without(extension) },
      signal,
    );
  }

  /** Asks about each extension that holds this event back. Gives why it is stopped, if it still is. */
  async clear(event: string, signal: AbortSignal | undefined): Promise<string | undefined> {
    if (!GUARDS.has(event)) return undefined;
    for (const { extension } of this.#holding()) {
      const held = (): Missing | undefined => this.#holding().find((each) => each.extension === extension);
      const missing = held();
      if (missing) await this.#once(`missing ${extension}`, () => this.#askAboutMissing(missing, signal));
      if (held()) break;
    }
    const [missing] = this.#holding();
    if (missing) return missing.message;
    for (const guard of this.#lost) {
      if (guard.event !== event || this.#has(guard) || !this.#lost.includes(guard)) continue;
      const cause = `\`${guard.extension}\` was restarted, and has lost its handler of ${event}`;
      if (!(await this.#once(`lost ${guard.extension}`, () => this.#askAboutLost(guard, cause, signal))))
        return cause;
    }
    return undefined;
  }

  /** Asks about an error of Carrel's own, and prepares for the event to be sent again if that is the answer. */
  mend(error: unknown, signal: AbortSignal | undefined): Promise<Recovery> {
    const link = this.#link;
    // After these the session is as it was.
    const isIntact = hasKind(error, "busy", "invalid") && !link.failure;
    const question = {
      cause: messageOf(error),
      retry: isIntact || !link.session ? "Try again" : "Try again, with the extensions' state reset",
      without: "Go on without any of Carrel's extensions, until the next reload or new session",
    };
    return this.#once("carrel", async () => {
      const answer = await this.#ask(question, signal);
      if (answer === "retry" && !isIntact) {
        this.#lost = [];
        link.startOver();
      }
      if (answer === "without") {
        this.isWaived = true;
        link.stop(error);
      }
      return answer;
    });
  }

  #holding(): Missing[] {
    return this.missing.filter(({ extension }) => !this.#without.has(extension));
  }

  #has({ extension, event }: Guard): boolean {
    return this.#guards.some((guard) => guard.extension === extension && guard.event === event);
  }

  async #askAboutMissing(missing: Missing, signal: AbortSignal | undefined): Promise<Recovery> {
    const { extension, message } = missing;
    const retry = "Try again, and reload the extensions if it loads";
    const answer = await this.#ask({ cause: message, retry, without: without(extension) }, signal);
    if (answer === "without") this.#without.add(extension);
    try {
      if (answer === "retry") await this.#link.loadMissing(extension);
    } catch (error) {
      missing.message = messageOf(error);
    }
    this.#link.binding?.mirror.sync();
    return answer;
  }

  async #askAboutLost(
    { extension }: Guard,
    cause: string,
    signal: AbortSignal | undefined,
  ): Promise<Recovery> {
    const answer = await this.#ask({ cause, retry: AFRESH, without: "Go on without that handler" }, signal);
    if (answer) this.#lost = this.#lost.filter((guard) => guard.extension !== extension);
    this.#link.binding?.mirror.sync();
    return answer;
  }

  /** Events that fail together share one question. */
  #once(subject: string, work: () => Promise<Recovery>): Promise<Recovery> {
    const open = this.#open.get(subject) ?? work().finally(() => this.#open.delete(subject));
    this.#open.set(subject, open);
    return open;
  }

  /** One at a time, and none after a dismissal until the user has asked for something. */
  #ask(question: Question, signal: AbortSignal | undefined): Promise<Recovery> {
    const asking = this.#lastQuestion.then(async () => {
      const { binding } = this.#link;
      if (this.#isDismissed || this.#isHopeless || !binding?.isActive || !binding.view.hasUI) return null;
      const signals = [signal, binding.ended, binding.view.context.signal];
      const withdrawn = AbortSignal.any(signals.filter((each) => each !== undefined));
      if (withdrawn.aborted) return null;
      const answer = await put(binding, question, withdrawn);
      if (withdrawn.aborted) return null;
      this.#isDismissed = answer === null;
      return answer;
    });
    // An embedder's own `select` may throw, which is no leave to go on.
    const answered = asking.catch(() => null);
    this.#lastQuestion = answered;
    return answered;
  }
}

function without(extension: string): string {
  return `Go on without \`${extension}\`, until the next reload`;
}
