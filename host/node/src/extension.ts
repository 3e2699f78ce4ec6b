// Loaded extensions, and what it takes to load them again into a new server.

import type { Connection, Params } from "./connection.ts";
import type { LoadedExtension, Report } from "./types.ts";

/** Ready to run in any number of sessions. The server lets go of it when nothing refers to it. */
export type Extension = Readonly<Omit<LoadedExtension, "id">>;

export function notLoaded(extension: string, message: string): Report {
  return { type: "leftOut", extension, event: "activate", kind: "malformed", message, trace: null };
}

interface Origin {
  params: Params<"extension/load">;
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

  keep(connection: Connection, { id, ...extension }: LoadedExtension, params: Origin["params"]): Extension {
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
    const id = connection.request("extension/load", origin.params).then((loaded) => loaded.id);
    origin.place = { connection, id };
    id.catch(() => {
      if (origin.place?.id === id) origin.place = undefined;
    });
    return id;
  }
}
