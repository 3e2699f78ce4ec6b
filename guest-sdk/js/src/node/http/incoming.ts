// `http.IncomingMessage`: a response to the extension's request, or a request to its server.

import stream from "../modules/stream.ts";
import type { Socket } from "../net/socket.ts";
import { adopt } from "../support/buffer.ts";
import { runTask } from "../support/ticks.ts";

/** Where a message's body comes from. */
export interface Source {
  headers: [string, string][];
  /** The next piece, or null at the end. */
  read(): Promise<Uint8Array | null>;
  /** Called once, when the message has been read to its end or given up. */
  close(isComplete: boolean): void;
  setTimeout(delay: number): void;
}

/** Of these, Node keeps only the first. */
const SINGLE =
  /^(age|authorization|content-(length|type)|etag|expires|from|host|if-(un)?modified-since|last-modified|location|max-forwards|proxy-authorization|referer|retry-after|server|user-agent)$/;

function combine(name: string, values: string[]): string | string[] {
  if (name === "set-cookie") return values;
  return SINGLE.test(name) ? values[0] : values.join(name === "cookie" ? "; " : ", ");
}

export const SOURCE: unique symbol = Symbol("source");

export class IncomingMessage extends stream.Readable {
  httpVersion = "1.1";
  httpVersionMajor = 1;
  httpVersionMinor = 1;
  method: string | null = null;
  url = "";
  statusCode: number | null = null;
  statusMessage: string | null = null;
  headers: Record<string, string | string[]> = {};
  headersDistinct: Record<string, string[]> = Object.create(null);
  rawHeaders: string[] = [];
  trailers: Record<string, string> = {};
  rawTrailers: string[] = [];
  complete = false;
  aborted = false;
  socket: Socket | undefined;
  #source: Source | undefined;

  constructor(socket?: Socket) {
    super();
    this.socket = socket;
  }

  get connection(): Socket | undefined {
    return this.socket;
  }

  [SOURCE](source: Source): this {
    this.#source = source;
    this.rawHeaders = source.headers.flat();
    for (const [name, pairs] of Map.groupBy(source.headers, ([name]) => name.toLowerCase())) {
      this.headersDistinct[name] = pairs.map(([, value]) => value);
      if (name !== "__proto__") this.headers[name] = combine(name, [...this.headersDistinct[name]]);
    }
    return this;
  }

  setTimeout(delay: number, callback?: () => void): this {
    if (callback) this.on("timeout", callback);
    this.#source?.setTimeout(delay);
    return this;
  }

  override _read(): void {
    this.#source?.read().then(
      (piece) => {
        this.complete = piece === null;
        runTask(() => this.push(piece && adopt(piece)));
      },
      (error) => runTask(() => this.destroy(error)),
    );
  }

  override _destroy(error: Error | null, done: (error?: Error | null) => void): void {
    this.aborted = !this.readableEnded || !this.complete;
    if (this.aborted) this.emit("aborted");
    this.#source?.close(this.complete);
    // As in Node, a message that breaks off troubles only those who listen for it.
    done(this.listenerCount("error") > 0 ? error : null);
  }
}
