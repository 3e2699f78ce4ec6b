// The builds that Pi's sessions start, loaded once for all of them.

import type { Extension } from "../extension.ts";
import type { Host } from "../host.ts";
import { shared } from "./shared.ts";

export interface Build {
  extensions: readonly Extension[];
  /** For the user of each session that starts it. */
  warnings: string[];
}

export class Catalogue {
  readonly host: Host;
  readonly #fixed: readonly Extension[] | undefined;
  #current: Promise<Build> | undefined;

  private constructor(host: Host, fixed?: readonly Extension[]) {
    this.host = host;
    this.#fixed = fixed;
  }

  /** Of these extensions, or else of those in the host's configuration. */
  static of(host: Host, extensions?: readonly Extension[]): Catalogue {
    if (extensions) return new Catalogue(host, extensions);
    const catalogue = shared.catalogues.get(host) ?? new Catalogue(host);
    shared.catalogues.set(host, catalogue);
    return catalogue;
  }

  /** The last good build. */
  current(): Promise<Build> {
    this.#current ??= this.rebuild([]).catch((error) => {
      this.forget();
      throw error;
    });
    return this.#current;
  }

  /** Loads what is on disk now. An optional extension that no longer loads keeps its `running` build. */
  async rebuild(running: readonly Extension[]): Promise<Build> {
    if (this.#fixed) return { extensions: this.#fixed, warnings: [] };
    const { extensions, leftOut } = await this.host.loadConfigured();
    const warnings = leftOut.map(({ extension: name, message }) => {
      const position = running.findIndex((each) => each.name === name);
      if (position < 0) return message;
      extensions.splice(position, 0, running[position]);
      return keptLastGood(message.replace(/^going on without /, ""));
    });
    return { extensions, warnings };
  }

  /** Has the next session load afresh, because this build did not start. */
  forget(): void {
    this.#current = undefined;
  }

  /** Makes a build that has started the one that new sessions get. */
  accept(build: Build): void {
    this.#current = Promise.resolve(build);
  }
}

export function keptLastGood(cause: string): string {
  return `the reload failed, so the last good build goes on: ${cause}`;
}
