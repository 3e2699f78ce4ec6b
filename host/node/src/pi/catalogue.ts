// The builds that Pi's sessions start, loaded once for all of them.

import { realpathSync } from "node:fs";
import { sep } from "node:path";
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
  /** Stands for the projects whose own extensions it has. */
  key: string;
}

/** The session that a build is for. */
export interface Use {
  cwd: string;
  /** The sources that Pi runs itself. In the sandbox too they would run twice, and their tools would clash. */
  except?: (() => Promise<string[]>) | undefined;
}

const NOTHING_TO_RUN = "there are no extensions to run; add one with `carrel add`, and run /reload";

export class Catalogue {
  readonly host: Host;
  readonly #fixed: readonly Extension[] | undefined;
  readonly #current = new Map<string, Promise<Build>>();
  #projects: string[] = [];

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
  async current(use: Use): Promise<Build> {
    const key = this.#keyOf(use.cwd);
    const building = this.#current.get(key) ?? this.rebuild([], use);
    this.#current.set(key, building);
    try {
      const build = await building;
      if (build.missing.length > 0) this.forget();
      // Only a load says which projects there are.
      else if (build.key !== key) this.accept(build);
      return build.key === this.#keyOf(use.cwd) ? build : this.current(use);
    } catch (error) {
      this.forget();
      throw error;
    }
  }

  /** Loads what is on disk now. An extension that no longer loads keeps its `running` build. */
  async rebuild(running: readonly Extension[], { cwd, except }: Use): Promise<Build> {
    if (this.#fixed) return { extensions: this.#fixed, missing: [], warnings: [], key: "" };
    // If Pi cannot say, that is told at the start. Running twice is safer than not at all.
    const native = (await except?.().catch(() => [])) ?? [];
    const configured = await this.host.loadConfigured({ partial: true, cwd, except: native, agent: "pi" });
    const { extensions, leftOut } = configured;
    this.#projects = configured.projects;
    const warnings = extensions.flatMap(({ warning }) => warning ?? []);
    const build: Build = { extensions, missing: [], warnings, key: this.#keyOf(cwd) };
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
    if (extensions.length + leftOut.length + native.length + this.#projects.length === 0)
      build.warnings.push(`${NOTHING_TO_RUN} (the configuration is ${(await this.host.info()).config})`);
    return build;
  }

  /** Has the next session load afresh, because this build did not start. */
  forget(): void {
    this.#current.clear();
  }

  /** Makes a build that has started the one that new sessions get. */
  accept(build: Build): void {
    this.forget();
    if (build.missing.length === 0) this.#current.set(build.key, Promise.resolve(build));
  }

  #keyOf(cwd: string): string {
    if (this.#projects.length === 0) return "";
    const here = realpathSync(cwd) + sep;
    return this.#projects.filter((project) => here.startsWith(project + sep)).join("\n");
  }
}

export function keptLastGood(cause: string): string {
  return `the reload failed, so the last good build goes on: ${cause}`;
}
