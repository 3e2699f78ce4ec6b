// Which of a package's files are its extensions, skills, prompts and themes.
// Pi's resolver decides, and this shows it the package.

import { existsSync, lstatSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, isAbsolute, join } from "node:path";
import { braceExpand, minimatch } from "minimatch";
import type { Inputs } from "./inputs.ts";
import { moduleOf, type PiResolver, type Resources, resolverFor, type View } from "./pi-resolver.ts";

/** Pi looks in these when package.json lists no extensions, but never for extensions. */
const OTHER_RESOURCES = ["skills", "prompts", "themes"];

/** The package as Pi's resolver sees it. Pi swallows errors, so the first is kept for later. */
class PackageView {
  readonly #inputs: Inputs;
  readonly #skipped: string[];
  /** Files such as .gitignore that steer the resolver: all that it read but the package.json. */
  readonly hints = new Set<string>();
  hidesHints = false;
  failure: unknown;

  constructor(inputs: Inputs, isListed: boolean) {
    this.#inputs = inputs;
    this.#skipped = isListed ? [] : OTHER_RESOURCES.map((name) => join(inputs.root, name));
  }

  readonly fs: View = {
    existsSync: (path) => this.#inputs.exists(path),
    readFileSync: (path) => (existsSync(path) ? this.#noting(() => this.#read(path)) : this.#absent(path)),
    readdirSync: (folder) => (this.#skipped.includes(folder) ? [] : this.#noting(() => this.#list(folder))),
    globSync: (pattern, { cwd }) => this.#noting(() => this.#glob(pattern, cwd)),
  };

  #noting<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      this.failure ??= error;
      throw error;
    }
  }

  #absent(path: string): string {
    this.#inputs.exists(path);
    return "";
  }

  #read(path: string): string {
    if (path === join(this.#inputs.root, "package.json")) return this.#inputs.readText(path);
    this.hints.add(path);
    return this.hidesHints ? "" : this.#inputs.consult(path);
  }

  #list(folder: string): unknown[] {
    if (!statSync(folder).isDirectory()) return [];
    this.#inputs.list(folder);
    return readdirSync(folder, { withFileTypes: true });
  }

  /** Node's own reads folders unseen, and is not in Node 20. */
  #glob(pattern: string, folder: string): string[] {
    const found = braceExpand(pattern).flatMap((each) =>
      this.#match(isAbsolute(each) ? "/" : folder, each.split("/")),
    );
    return [...new Set(found)];
  }

  /** What `parts` match from `path` down. As in Node, `**` follows no link. */
  #match(path: string, parts: string[]): string[] {
    if (!this.#inputs.exists(path)) return [];
    if (parts.length === 0) return [path];
    if (!statSync(path).isDirectory()) return [];
    const [first, ...rest] = parts;
    if (!/[*?[(]/.test(first)) return this.#match(join(path, first), rest);
    const below = this.#inputs.list(path).map((name) => join(path, name));
    if (first !== "**") {
      const matching = below.filter((child) => minimatch(basename(child), first));
      return matching.flatMap((child) => this.#match(child, rest));
    }
    const deeper = below.flatMap((child) => {
      if (lstatSync(child).isDirectory()) return this.#match(child, parts);
      return rest.length === 0 ? [child] : [];
    });
    return [...this.#match(path, rest), ...deeper];
  }
}

/** The file that Pi imports for `path`, which may be a folder. */
function fileOf(inputs: Inputs, path: string): string | undefined {
  if (!inputs.exists(path)) return undefined;
  if (!statSync(path).isDirectory()) return path;
  inputs.list(path);
  return moduleOf(path);
}

async function ask(pi: PiResolver, inputs: Inputs, isListed: boolean): Promise<string[]> {
  const { root } = inputs;
  const files = (paths: string[]): string[] => paths.map((path) => fileOf(inputs, path) ?? path);
  const packaged = await pi.inPackage(root);
  if (isListed || packaged.some((path) => path !== root)) return files(packaged);
  // It is no package, so it is what someone had in Pi's own extensions folder, or that folder.
  const discovered = pi.discover(root);
  if (discovered.some((path) => /^index\.[jt]s$/.test(inputs.name(path)))) return discovered;
  const module = fileOf(inputs, root) ?? fileOf(inputs, join(root, "src/index.ts"));
  return module ? [module] : files(discovered);
}

/** `isListed` says whether package.json has `pi.extensions`. */
export async function entriesOf(inputs: Inputs, isListed: boolean): Promise<string[]> {
  const view = new PackageView(inputs, isListed);
  const pi = await resolverFor(view.fs);
  const entries = await ask(pi, inputs, isListed);
  if (view.failure) throw view.failure;
  // A pin covers the hints only if they make a difference, so that an edit of an idle one keeps it.
  const hints = [...view.hints];
  view.hidesHints = true;
  if (hints.length > 0 && `${await ask(pi, inputs, isListed)}` !== `${entries}`) {
    for (const hint of hints) inputs.read(hint);
  }
  return entries;
}

export async function resourcesOf(inputs: Inputs, warnings: Set<string>): Promise<Resources> {
  const view = new PackageView(inputs, true);
  const resources = await (await resolverFor(view.fs)).resources(inputs.root);
  if (view.failure) warnings.add(`a skill, prompt or theme is left out: ${(view.failure as Error).message}`);
  const isInside = (path: string): boolean => {
    if (realpathSync(path) === path && inputs.packageOf(path)) return true;
    warnings.add(`${inputs.name(path)} is left out: it is a link, or is outside the package`);
    return false;
  };
  const { skills, prompts, themes } = resources;
  return {
    skills: skills.filter(isInside),
    prompts: prompts.filter(isInside),
    themes: themes.filter(isInside),
  };
}
