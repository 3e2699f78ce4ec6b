// The builds that Pi's sessions start, loaded once for all of them.

import type { Extension } from "../extension.ts";
import type { Host } from "../host.ts";
import { shared } from "./shared.ts";

export interface Missing {
  extension: string;
  message: string;
}

export interface Build {
  extensions: readonly Extension[];
  /** The required ones that it lacks, because they could not be loaded. */
  missing: Missing[];
  /** For the user of each session that starts it. */
  warnings: string[];
}

const NOTHING_TO_RUN = "there are no extensions to run; add one with `carrel add FILE`, and run /reload";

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
  async current(): Promise<Build> {
    this.#current ??= this.rebuild([]);
    try {
      const build = await this.#current;
      if (build.missing.length > 0) this.forget();
      return build;
    } catch (error) {
      this.forget();
      throw error;
    }
  }

  /** Loads what is on disk now. An extension that no longer loads keeps its `running` build. */
  async rebuild(running: readonly Extension[]): Promise<Build> {
    if (this.#fixed) return { extensions: this.#fixed, missing: [], warnings: [] };
    const { extensions, leftOut } = await this.host.loadConfigured({ partial: true });
    const build: Build = { extensions, missing: [], warnings: [] };
    for (const { extension, message, required } of leftOut) {
      const position = running.findIndex(({ name }) => name === extension);
      if (position >= 0) {
        extensions.splice(position, 0, running[position]);
        build.warnings.push(keptLastGood(message.replace(/^going on without /, "")));
      } else if (required) {
        build.missing.push({ extension, message });
      } else {
        build.warnings.push(message);
      }
    }
    if (extensions.length === 0 && leftOut.length === 0)
      build.warnings.push(`${NOTHING_TO_RUN} (the configuration is ${(await this.host.info()).config})`);
    return build;
  }

  /** Has the next session load afresh, because this build did not start. */
  forget(): void {
    this.#current = undefined;
  }

  /** Makes a build that has started the one that new sessions get. */
  accept(build: Build): void {
    this.#current = build.missing.length > 0 ? undefined : Promise.resolve(build);
  }
}

export function keptLastGood(cause: string): string {
  return `the reload failed, so the last good build goes on: ${cause}`;
}
