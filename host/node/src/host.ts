import { resolve } from "node:path";
import type { ChildOptions } from "./child.ts";
import { type Described, type Extension, type ExtensionOptions, notLoaded } from "./extension.ts";
import { Server } from "./server.ts";
import { Session, type SessionOptions } from "./session.ts";
import type { CallOptions, HostStatistics, ServerInfo } from "./types.ts";

export type HostOptions = ChildOptions;

/** The extensions in the user's configuration. */
export interface Configured {
  extensions: Extension[];
  /** Those that failed to load. */
  leftOut: { extension: string; message: string; required: boolean }[];
}

export interface ConfiguredOptions extends CallOptions {
  /**
   * Lists a required extension that fails to load in `leftOut`. No session knows of it, so it is then
   * for the caller to stop whatever it might have guarded.
   */
  partial?: boolean | undefined;
}

/**
 * Loads extensions and opens sessions, all in one `carrel serve`. That starts on first use, and on the
 * next use after it has died. It keeps Node running only while a call waits for it.
 */
export class Host {
  readonly #server: Server;

  constructor(options: HostOptions = {}) {
    this.#server = new Server(options);
  }

  /** The server's process, while there is one. */
  get pid(): number | undefined {
    return this.#server.pid;
  }

  async info(): Promise<ServerInfo> {
    return (await this.#server.connect()).ready;
  }

  /** Builds `source` if it is TypeScript or JavaScript, and compiles it, running none of its code. */
  async load(source: string, options: ExtensionOptions & CallOptions = {}): Promise<Extension> {
    const { signal, ...decisions } = options;
    const params = { ...structuredClone(decisions), source: resolve(source) };
    const connection = await this.#server.connect();
    const loaded = await connection.request<Described>("extension/load", params, signal);
    return this.#server.extensions.keep(connection, loaded, params);
  }

  /** Reads the configuration as it is now, and loads its extensions. It fails if a required one does. */
  async loadConfigured({ signal, partial }: ConfiguredOptions = {}): Promise<Configured> {
    const connection = await this.#server.connect();
    type Loaded = Omit<Configured, "extensions"> & { extensions: Described[] };
    const { extensions, leftOut } = await connection.request<Loaded>(
      "extension/loadConfigured",
      { partial },
      signal,
    );
    const keep = (each: Described): Extension =>
      this.#server.extensions.keep(connection, each, { configured: each.name });
    return { extensions: extensions.map(keep), leftOut };
  }

  /** Gives a new session its own instance of each extension, and sends `session_start`. */
  async open(options: SessionOptions = {}): Promise<Session> {
    if (options.extensions) return Session.open(this.#server, options);
    // Loaded here and not by `session/open`, so that they can be listed, and loaded into another server.
    const { extensions, leftOut } = await this.loadConfigured();
    for (const { extension, message } of leftOut)
      options.agent?.report?.({ report: notLoaded(extension, message) });
    return Session.open(this.#server, { ...options, extensions });
  }

  async statistics(): Promise<HostStatistics> {
    return (await this.#server.connect()).request("host/statistics", {});
  }

  /** Ends the server, which disposes every session. Their agents are no longer asked anything. */
  close(): Promise<void> {
    return this.#server.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
