// One call from the host, from its arrival to its answer.

import * as calls from "carrel:extension/calls@1.0.0";
import * as timers from "carrel:extension/timers@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import { isRefusal } from "../runtime/errors.ts";
import { call, cancel, newTicket, wait } from "../runtime/imports.ts";
import { context } from "../runtime/instance.ts";
import { observe, unlessSoon } from "../runtime/rejections.ts";
import { type Failure, reportError, toFailure } from "../runtime/report.ts";
import { ownSignal, releaseSignals } from "../runtime/signals.ts";

/** An async handler that waits for nothing is done within this many jobs, and cannot be aborted. */
const PROMPT_JOBS = 8;
/** How long an aborted call has for an answer of its own: half of the default `grace-time`. */
const OWN_ANSWER_MS = 1000;

export class Call {
  /** The host's number for it, and 0 once it has been answered. */
  id: number;
  finished = false;
  /** Within `before_agent_start`, gives the prompt as the handlers have left it so far. */
  systemPrompt: (() => string) | undefined;
  #aborted = false;
  #controller: AbortController | undefined;
  #waiting: { ticket: number; handle: Context } | undefined;

  constructor(id: number) {
    this.id = id;
  }

  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      if (this.#aborted) this.#controller.abort();
      if (!this.finished) ownSignal(this.#controller.signal, this);
    }
    return this.#controller.signal;
  }

  abort(): void {
    this.#aborted = true;
    this.#controller?.abort();
  }

  reportProgress(partial: unknown): void {
    if (this.finished) return;
    try {
      call(calls.reportProgress, this.id, JSON.stringify(partial) ?? "null");
    } catch (error) {
      // Progress must not fail the work that it describes. The host tells the user of a limit.
      if (!isRefusal(error, "limit", "stale", "cancelled")) throw error;
    }
  }

  finish(): void {
    this.finished = true;
    this.id = 0;
    if (this.#controller) releaseSignals(this);
    if (this.#waiting) cancel(this.#waiting.ticket, this.#waiting.handle);
  }

  /**
   * Fires the signal when the host aborts the call, and runs `giveUp` if it is still unanswered a
   * moment later. In Pi, code may ignore its signal; here that would end the instance.
   */
  awaitAbort(giveUp: () => void): void {
    const waiting = { ticket: newTicket(), handle: context() };
    this.#waiting = waiting;
    const aborted = (): void => {
      this.abort();
      if (this.finished) return;
      const unlessAnswered = (): void => {
        if (!this.finished) giveUp();
      };
      const moment = wait(timers.sleep, { ticket: waiting.ticket, context: waiting.handle }, OWN_ANSWER_MS);
      observe(moment, unlessAnswered, unlessAnswered);
    };
    observe(
      wait(calls.park, { call: this.id, ticket: waiting.ticket }),
      (wake) => {
        if (wake === "aborted" && !this.finished) aborted();
      },
      // A stale context can no longer be told.
      () => {},
    );
  }
}

/** All that the engine asks of an export's promise. It is cheaper than a real one. */
export interface Answer<Value> {
  then(fulfil: (value: Value) => void, reject: (failure: Failure) => void): void;
}

/** Runs the extension's code for one call, and answers with what `encode` makes of its result. */
export function answer<Value>(
  id: number,
  run: (current: Call) => unknown,
  encode: (result: unknown) => Value,
  cleanUp?: () => void,
): Answer<Value> {
  return {
    // biome-ignore lint/suspicious/noThenProperty: see `Answer`
    then(fulfil, reject) {
      const current = new Call(id);
      const fail = (thrown: unknown): void => {
        if (!current.finished) {
          current.finish();
          cleanUp?.();
          reject(toFailure(thrown));
        } else if ((thrown as Error | undefined)?.name !== "AbortError" && !isRefusal(thrown, "cancelled")) {
          reportError(thrown, "after its call was aborted: ");
        }
      };
      const succeed = (result: unknown): void => {
        if (current.finished) return;
        try {
          fulfil(encode(result));
          current.finish();
          cleanUp?.();
        } catch (thrown) {
          fail(thrown);
        }
      };
      try {
        const result = run(current) as PromiseLike<unknown> | undefined;
        if (typeof result?.then !== "function") return succeed(result);
        observe(result, succeed, fail);
        // Activation has no number, and is never aborted.
        unlessSoon(
          PROMPT_JOBS,
          () => current.id === 0,
          () => current.awaitAbort(() => fail("it was aborted, and goes on in the background")),
        );
      } catch (thrown) {
        fail(thrown);
      }
    },
  };
}
