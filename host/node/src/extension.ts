// Loaded extensions, and what it takes to load them again into a new server.

import type { Connection } from "./connection.ts";
import type { Report } from "./types.ts";

export interface ExtensionOptions {
  /** Labels what it shows, and keys its private folder. By default it is the file's name. */
  name?: string;
  /** Grants, such as `tools.gate` or `fs.read=.`. */
  allow?: string[];
  deny?: string[];
  /** Whether a session refuses to open without it. By default, whether it may guard. */
  required?: boolean;
  /** Refuses any other content. */
  digest?: string;
  /** Such as `{memory: "64MiB"}`. */
  limits?: Record<string, string | number>;
}

/** Ready to run in any number of sessions. The server lets go of it when nothing refers to it. */
export interface Extension {
  readonly name: string;
  readonly source: string;
  readonly digest: string;
  readonly required: boolean;
  readonly manifest: {
    name: string;
    version: string;
    description: string;
    capabilities: { grant: string; reason: string }[];
  } | null;
  readonly allow: readonly string[];
  readonly deny: readonly string[];
  /** What it both requested and was granted. */
  readonly capabilities: readonly { name: string; risk: "low" | "medium" | "high" | "leaves-sandbox" }[];
}

export type Described = Extension & { id: number };

export function notLoaded(extension: string, message: string): Report {
  return { type: "leftOut", extension, event: "activate", kind: "malformed", message, trace: null };
}

interface Origin {
  /** The parameters of `extension/load`. */
  params: object;
  /** Where it is loaded, and its number there. */
  place?: { connection: Connection; id: Promise<number> } | undefined;
}

export class Extensions {
  readonly #origins = new WeakMap<Extension, Origin>();
  readonly #unused = new FinalizationRegistry<Origin>(({ place }) => {
    place?.id.then(
      (extension) => place.connection.notify("extension/unload", { extension }),
      () => {},
    );
  });

  keep(connection: Connection, { id, ...extension }: Described, params: object): Extension {
    const origin = { params, place: { connection, id: Promise.resolve(id) } };
    this.#origins.set(extension, origin);
    this.#unused.register(extension, origin);
    return extension;
  }

  /** Its number in this server, into which it is loaded if need be. */
  idIn(connection: Connection, extension: Extension): Promise<number> {
    const origin = this.#origins.get(extension);
    if (!origin) throw new TypeError(`\`${extension?.name}\` is not an extension that this host has loaded`);
    if (origin.place?.connection === connection) return origin.place.id;
    const id = connection.request<Described>("extension/load", origin.params).then((loaded) => loaded.id);
    origin.place = { connection, id };
    id.catch(() => {
      if (origin.place?.id === id) origin.place = undefined;
    });
    return id;
  }
}
