// The server process that a host's sessions share, started whenever one is needed and there is none.

import { Connection, type HostOptions } from "./connection.ts";
import { CarrelError } from "./error.ts";
import { Extensions } from "./extension.ts";

export class Server {
  readonly extensions = new Extensions();
  readonly #options: HostOptions;
  #connection: Connection | undefined;
  #isClosed = false;
  #lastId = 0;

  constructor(options: HostOptions) {
    this.#options = options;
  }

  get pid(): number | undefined {
    return this.#connection?.error ? undefined : this.#connection?.pid;
  }

  /** A name for a session or a turn. */
  nextId(): string {
    return String(++this.#lastId);
  }

  async connect(): Promise<Connection> {
    if (this.#isClosed) throw new CarrelError("disposed", "the host has been closed");
    if (!this.#connection || this.#connection.error) this.#connection = new Connection(this.#options);
    const connection = this.#connection;
    await connection.ready;
    return connection;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#connection?.close();
  }
}
