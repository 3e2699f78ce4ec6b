import { resolve } from "node:path";
import type { HostOptions, Params } from "./connection.ts";
import { type Extension, notLoaded } from "./extension.ts";
import { Server } from "./server.ts";
import { Session, type SessionOptions } from "./session.ts";
import type {
  CallOptions,
  ExtensionOptions,
  HostStatistics,
  LeftOut,
  LoadedExtension,
  ServerInfo,
} from "./types.ts";

export type { HostOptions };

/** The extensions in the user's configuration. */
export interface Configured {
  extensions: Extension[];
  /** Those that failed to load. */
  leftOut: LeftOut[];
  /** Every folder that has extensions of its own. */
  projects: string[];
}

export interface ConfiguredOptions extends CallOptions, Params<"extension/loadConfigured"> {}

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
    const loaded = await connection.request("extension/load", params, signal);
    return this.#server.extensions.keep(connection, loaded, params);
  }

  /** Reads the configuration as it is now, and loads its extensions. It fails if a required one does. */
  async loadConfigured({ signal, ...params }: ConfiguredOptions = {}): Promise<Configured> {
    const connection = await this.#server.connect();
    const { extensions, ...rest } = await connection.request("extension/loadConfigured", params, signal);
    const keep = (each: LoadedExtension): Extension =>
      this.#server.extensions.keep(connection, each, { configured: each.name });
    return { extensions: extensions.map(keep), ...rest };
  }

  /** Gives a new session its own instance of each extension, and sends `session_start`. */
  async open(options: SessionOptions = {}): Promise<Session> {
    if (options.extensions) return Session.open(this.#server, options);
    // Loaded here and not by `session/open`, so that they can be listed, and loaded into another server.
    const { extensions, leftOut } = await this.loadConfigured({ cwd: options.cwd });
    for (const { extension, message } of leftOut)
      options.agent?.report?.({ report: notLoaded(extension, message) });
    for (const { name, warning } of extensions) {
      if (warning)
        options.agent?.report?.({
          report: { type: "log", extension: name, level: "warning", text: warning },
        });
    }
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
