// The files that are embedded beside the code: those that it finds through `import.meta` or `__dirname`,
// and the package's skills, prompts and themes.

import { lstatSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Bundle } from "./bundle.ts";
import type { Inputs } from "./inputs.ts";
import { ASKS_FOR_ITS_PLACE, portablePath } from "./loader.ts";
import type { Source } from "./package.ts";
import { PI, PI_ASSETS } from "./pi-packages.ts";

const MIB = 1024 * 1024;
/** Room for a web page with its scripts inlined, or for a parser's grammars. */
const LARGEST_FILE = 32 * MIB;
const LARGEST_TOTAL = 64 * MIB;
/** What a pin from 0.1.0 covers: the files of up to 1 MiB, as far as they come to 16. */
const FIRST_FILE = MIB;
const FIRST_TOTAL = 16 * MIB;

const NEVER_READ = /\.(node|map|d\.[cm]?ts)$|\/(package-lock\.json|pnpm-lock\.yaml|yarn\.lock)$/;
const CODE = /\.[cm]?[jt]sx?$/;
/** A large one of these is a README's picture or recording, unless the code names it. */
const MEDIA = /\.(gif|jpe?g|mov|mp4|png|webm|webp)$/i;

class Collection {
  readonly files = new Map<string, Uint8Array>();
  readonly #inputs: Inputs;
  readonly #warnings: Set<string>;
  readonly #texts: string[];
  #total = 0;
  #firstTotal = 0;

  constructor(inputs: Inputs, texts: Iterable<string>, warnings: Set<string>) {
    this.#inputs = inputs;
    this.#texts = [...texts];
    this.#warnings = warnings;
  }

  /** Every file below `folder`. Links are not followed, since they may loop or lead outside. */
  under(folder: string): string[] {
    return this.#inputs.list(folder).flatMap((name) => {
      const path = join(folder, name);
      const found = lstatSync(path);
      if (found.isSymbolicLink())
        this.#warnings.add(`${this.#inputs.name(path)} is not embedded: it is a link`);
      return found.isDirectory() ? this.under(path) : found.isFile() ? [path] : [];
    });
  }

  /** `wasPinned` says whether 0.1.0 would have embedded it, if it was small enough. */
  add(path: string, wasPinned: boolean): void {
    const inputs = this.#inputs;
    const name = portablePath(inputs, path);
    const { size } = statSync(path);
    const isFirst = wasPinned && size <= FIRST_FILE && this.#firstTotal + size <= FIRST_TOTAL;
    if (isFirst) this.#firstTotal += size;
    else if (this.files.has(name) || (size > FIRST_FILE && MEDIA.test(path) && !this.#isNamed(path))) return;
    else if (size > LARGEST_FILE || this.#total + size > LARGEST_TOTAL) {
      this.#warnings.add(
        `${inputs.name(path)} is not embedded: a file may have 32 MiB, and all of them 64 MiB`,
      );
      return;
    }
    this.#total += size;
    this.files.set(name, isFirst ? inputs.read(path) : inputs.readAdded(path));
  }

  #isNamed(path: string): boolean {
    return this.#texts.some((text) => text.includes(basename(path)));
  }
}

/** Gives each file's content by its embedded path. */
export function assets(source: Source, bundle: Bundle, warnings: Set<string>): Map<string, Uint8Array> {
  const { inputs, entries, ownsFolder, resources } = source;
  const embedded = new Collection(inputs, bundle.texts.values(), warnings);
  for (const [reader, files] of Object.entries(PI_ASSETS)) {
    if (!bundle.files.includes(join(PI, reader))) continue;
    for (const file of files)
      embedded.files.set(portablePath(inputs, join(PI, file)), readFileSync(join(PI, file)));
  }

  const asking = bundle.files.filter((path) => ASKS_FOR_ITS_PLACE.test(bundle.texts.get(path) ?? ""));
  const packages = new Set(asking.map((path) => inputs.packageOf(path) ?? inputs.root));
  for (const folder of packages) {
    const isOwn = folder === inputs.root;
    if (isOwn && !ownsFolder) {
      warnings.add("it may read files beside its source; to embed them, name its folder instead of the file");
    }
    for (const path of isOwn && !ownsFolder ? entries : embedded.under(folder)) {
      if (NEVER_READ.test(path) || (!isOwn && CODE.test(path))) continue;
      embedded.add(path, !path.endsWith(".wasm"));
    }
  }
  // A skill may name any file of its package.
  const offered = Object.values(resources).flat();
  const folders = offered.length > 0 ? [inputs.root, ...resources.skills.map(dirname)] : [];
  for (const path of new Set([...offered, ...folders.flatMap((folder) => embedded.under(folder))])) {
    if (!NEVER_READ.test(path)) embedded.add(path, false);
  }
  return embedded.files;
}
