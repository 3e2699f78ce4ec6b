// `glob` in its three forms. A pattern is followed one part at a time, so only the folders that it can
// reach are read, and need a grant.

import * as files from "carrel:extension/files@1.0.0";
import type { ParseReturnFiltered as Part } from "minimatch";
import fs, { promises } from "../modules/fs.ts";
import path from "../modules/path.ts";
import { compile } from "../path/patterns.ts";
import { defer, withCallback } from "../support/defer.ts";
import { invalidType, requireArray, requireObject, requireString, unlessCode } from "../support/errors.ts";
import { cwd } from "../support/machine.ts";
import { refuseOptions } from "../support/missing.ts";
import { onPath, type Path, pathOf } from "./arguments.ts";
import { Dirent, metadataIfAny } from "./stats.ts";

type Patterns = string | string[];
type Found = string | Dirent;

interface Options {
  cwd?: Path;
  withFileTypes?: boolean;
  exclude?: string[] | ((found: Found) => unknown);
  followSymlinks?: boolean;
}

class Search {
  readonly #root: string;
  readonly #withFileTypes: boolean;
  readonly #excludes: (name: string, kind: files.FileKind) => unknown;
  readonly #listings = new Map<string, files.DirectoryEntry[]>();
  readonly #given = new Set<string>();

  constructor(options: Options) {
    const { cwd: folder, withFileTypes, exclude, followSymlinks } = requireObject("options", options);
    refuseOptions("fs.glob", { followSymlinks: followSymlinks || undefined }, ["followSymlinks"]);
    this.#root = folder === undefined ? cwd() : path.resolve(pathOf(folder, "options.cwd"));
    this.#withFileTypes = Boolean(withFileTypes);
    if (typeof exclude === "function") {
      this.#excludes = (name, kind) => exclude(this.#present(name, kind));
    } else if (exclude === undefined || exclude === null || Array.isArray(exclude)) {
      const patterns = (exclude ?? []).map((each) => compile(path.resolve(this.#root, each)));
      this.#excludes = (name) => patterns.some((pattern) => pattern.match(this.#locate(name)));
    } else {
      throw invalidType("options.exclude", "of type function or string[]", exclude);
    }
  }

  #locate(name: string): string {
    return path.resolve(this.#root, name);
  }

  #present(name: string, kind: files.FileKind): Found {
    if (!this.#withFileTypes) return name;
    const whole = this.#locate(name);
    return new Dirent({ name: path.basename(whole), kind }, path.dirname(whole));
  }

  /** Node passes over a folder that it cannot read. A missing grant is an error, so that it is not taken for no match. */
  #list(name: string): files.DirectoryEntry[] {
    const folder = this.#locate(name);
    let entries = this.#listings.get(folder);
    entries ??= unlessCode(["ENOENT", "ENOTDIR", "ELOOP"], () =>
      onPath("scandir", files.readDirectory, folder),
    );
    this.#listings.set(folder, entries ?? []);
    return entries ?? [];
  }

  *#enter(folder: string, { name, kind }: files.DirectoryEntry, parts: Part[]): Generator<Found> {
    const below = path.join(folder, name);
    if (!this.#excludes(below, kind)) yield* this.#follow(below, kind, parts);
  }

  /** `name` exists, and `parts` are what is left of the pattern. */
  *#follow(name: string, kind: files.FileKind, parts: Part[]): Generator<Found> {
    const [part, ...rest] = parts;
    if (part === undefined) {
      if (!this.#given.has(name)) yield this.#present(name, kind);
      this.#given.add(name);
      return;
    }
    if (kind !== "directory" && kind !== "symlink") return;
    if (part === "") {
      // A slash at the end asks for a folder.
      if (kind === "directory") yield* this.#follow(name, kind, rest);
    } else if (typeof part === "string") {
      const found = metadataIfAny("lstat", this.#locate(path.join(name, part)), false);
      if (found) yield* this.#enter(name, { name: part, kind: found.kind }, rest);
    } else if (typeof part === "symbol") {
      // This is `**`.
      yield* this.#follow(name, kind, rest);
      for (const entry of this.#list(name)) {
        if (entry.name.startsWith(".")) continue;
        // It matches a link, and does not go on through it.
        if (entry.kind === "directory") yield* this.#enter(name, entry, parts);
        else if (rest.length === 0) yield* this.#enter(name, entry, rest);
      }
    } else {
      for (const entry of this.#list(name)) if (part.test(entry.name)) yield* this.#enter(name, entry, rest);
    }
  }

  *matches(patterns: readonly string[]): Generator<Found> {
    for (const parts of patterns.flatMap((pattern) => compile(pattern).set)) {
      const isAbsolute = parts[0] === "" && parts.length > 1;
      yield* this.#follow(isAbsolute ? "/" : ".", "directory", parts.slice(Number(isAbsolute)));
    }
  }
}

function search(given: Patterns, options: Options = {}): Generator<Found> {
  const patterns = typeof given === "object" ? requireArray("patterns", given) : [given];
  return new Search(options).matches(patterns.map((pattern) => requireString("patterns", pattern)));
}

function globSync(patterns: Patterns, options?: Options): Found[] {
  return [...search(patterns, options)];
}

Object.assign(fs, { globSync, glob: withCallback(globSync) });
Object.assign(promises, {
  async *glob(patterns: Patterns, options?: Options): AsyncGenerator<Found> {
    for (const found of search(patterns, options)) yield await defer(() => found);
  },
});
