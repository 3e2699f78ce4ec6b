// One call from the host, from its arrival to its answer.

import * as calls from "carrel:extension/calls@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import { isRefusal } from "../runtime/errors.ts";
import { call, cancel, newTicket, wait } from "../runtime/imports.ts";
import { context } from "../runtime/instance.ts";
import { observe, unlessSoon } from "../runtime/rejections.ts";
import { type Failure, toFailure } from "../runtime/report.ts";

/** An async handler that waits for nothing is done within this many jobs, and cannot be aborted. */
const PROMPT_JOBS = 8;

export class Call {
  /** The host's number for it, and 0 once it has been answered. */
  id: number;
  finished = false;
  #controller: AbortController | undefined;
  #parked: { ticket: number; handle: Context } | undefined;

  constructor(id: number) {
    this.id = id;
  }

  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      unlessSoon(
        PROMPT_JOBS,
        () => this.finished,
        () => this.#awaitAbort(),
      );
    }
    return this.#controller.signal;
  }

  reportProgress(partial: unknown): void {
    if (this.finished) return;
    try {
      call(calls.reportProgress, this.id, JSON.stringify(partial) ?? "null");
    } catch (error) {
      // Progress is advisory, and must not fail the work that it describes.
      if (!isRefusal(error, "limit", "stale", "cancelled")) throw error;
    }
  }

  finish(): void {
    this.finished = true;
    this.id = 0;
    if (this.#parked) cancel(this.#parked.ticket, this.#parked.handle);
  }

  #awaitAbort(): void {
    this.#parked = { ticket: newTicket(), handle: context() };
    observe(
      wait(calls.park, { call: this.id, ticket: this.#parked.ticket }),
      (wake) => {
        if (wake === "aborted" && !this.finished) this.#controller?.abort();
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
): Answer<Value> {
  return {
    // biome-ignore lint/suspicious/noThenProperty: see `Answer`
    then(fulfil, reject) {
      const current = new Call(id);
      const fail = (thrown: unknown): void => {
        current.finish();
        reject(toFailure(thrown));
      };
      const succeed = (result: unknown): void => {
        try {
          fulfil(encode(result));
          current.finish();
        } catch (thrown) {
          fail(thrown);
        }
      };
      try {
        const result = run(current) as PromiseLike<unknown> | undefined;
        if (typeof result?.then === "function") observe(result, succeed, fail);
        else succeed(result);
      } catch (thrown) {
        fail(thrown);
      }
    },
  };
}
