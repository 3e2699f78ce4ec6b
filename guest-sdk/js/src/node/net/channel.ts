// One of the host's sockets. Like the kernel for Node, it takes small writes at once, and still sends
// them if it is closed straight after.

import * as sockets from "carrel:extension/sockets@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import { callOn, HostError, isRefusal, wait } from "../../runtime/index.ts";
import { concatenate } from "../support/bytes.ts";
import { errnoOf, explanation } from "../support/errors.ts";
import { setTimeout } from "../support/timers.ts";

/** What may wait to be sent before a writer has to wait too. */
const SEND_BUFFER = 256 * 1024;
/** Well below the limit on one value. */
const LARGEST_WRITE = 1024 * 1024;
/** How long a closed socket goes on sending to a peer that is not reading. */
const LINGER_MS = 5000;

/** What a `Socket` reads and writes. */
export interface Transport {
  /** The next piece, or null at the end. */
  read(): Promise<Uint8Array | null>;
  /** Gives a promise only if the writer should wait. */
  write(bytes: Uint8Array): Promise<void> | undefined;
  finish(): Promise<void>;
  close(): void;
}

/** Whether a wait ended because its socket or the instance did, which is no error of the socket's. */
export const isOver = (error: unknown): boolean => isRefusal(error, "cancelled", "stale");

/** An error such as `connect ECONNREFUSED 127.0.0.1:80`. */
export function socketError(error: unknown, syscall: string, address?: string, port?: number): unknown {
  if (!(error instanceof HostError)) return error;
  const { code } = error;
  if (code === "ENOTFOUND") {
    const fields = { errno: -3008, code, syscall: "getaddrinfo", hostname: address };
    return Object.assign(new Error(`getaddrinfo ${code} ${address}`), fields);
  }
  const place = address === undefined ? "" : ` ${address}${port ? `:${port}` : ""}`;
  const fields = { errno: errnoOf(code), code, syscall, ...(address && { address }), ...(port && { port }) };
  return Object.assign(new Error(`${syscall} ${code}${place}${explanation(error)}`), fields);
}

export class Channel implements Transport {
  readonly id: number;
  readonly context: Context;
  /** Hears of a write that failed after its writer had gone on. */
  onError: (error: unknown) => void = () => {};
  #batch: Uint8Array[] = [];
  #unsent = 0;
  #sent: Promise<void> = Promise.resolve();
  #hasFailed = false;
  #isClosed = false;

  constructor(id: number, context: Context) {
    this.id = id;
    this.context = context;
  }

  read(): Promise<Uint8Array | null> {
    return wait(sockets.read, this.#options, this.id);
  }

  write(bytes: Uint8Array): Promise<void> | undefined {
    if (bytes.length === 0 || this.#hasFailed || this.#isClosed) return undefined;
    this.#unsent += bytes.length;
    const mustWait = this.#unsent > SEND_BUFFER;
    // A writer that does not wait may use its buffer again.
    if (this.#batch.push(mustWait ? bytes : bytes.slice()) === 1) this.#then(() => this.#sendBatch());
    return mustWait ? this.#sent : undefined;
  }

  finish(): Promise<void> {
    if (this.#isClosed) return this.#sent;
    return this.#then(() => wait(sockets.finish, this.#options, this.id));
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    const timer = this.#unsent > 0 ? setTimeout(() => this.#free(), LINGER_MS) : undefined;
    this.#sent.then(() => {
      timer?.close();
      this.#free();
    });
  }

  get #options(): { context: Context } {
    return { context: this.context };
  }

  #then(step: () => Promise<void>): Promise<void> {
    this.#sent = this.#sent.then(async () => {
      try {
        if (!this.#hasFailed) await step();
      } catch (error) {
        this.#hasFailed = true;
        if (!this.#isClosed) this.onError(error);
      }
    });
    return this.#sent;
  }

  async #sendBatch(): Promise<void> {
    const batch = this.#batch.splice(0);
    const bytes = batch.length === 1 ? batch[0] : concatenate(batch);
    for (let start = 0; start < bytes.length; start += LARGEST_WRITE) {
      await wait(sockets.write, this.#options, this.id, bytes.subarray(start, start + LARGEST_WRITE));
    }
    this.#unsent -= bytes.length;
  }

  #free(): void {
    try {
      callOn(this.context, sockets.close, this.id);
    } catch {
      // It has been freed already.
    }
  }
}
