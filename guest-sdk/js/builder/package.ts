// What a source path means: which folder is the package, and which files are its extensions.

import { existsSync, lstatSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, extname, join, normalize, relative } from "node:path";
import { minimatch } from "minimatch";
import { BuildError } from "./errors.ts";
import { Inputs, isWithin } from "./inputs.ts";

export interface Request {
  grant: string;
  reason: string;
}

interface PackageJson {
  name?: string;
  version?: string;
  description?: string;
  main?: string;
  pi?: { extensions?: string[] };
  carrel?: { capabilities?: (Request | string)[] };
}

export interface Source {
  inputs: Inputs;
  entries: string[];
  /** A lone file shares its folder with strangers, so nothing beside it is embedded. */
  ownsFolder: boolean;
  /** Only a package that lists its capabilities has one, since a manifest narrows what is granted. */
  manifest?: object;
}

const SCRIPT = /(?<!\.d|\.test|\.spec)\.[cm]?[jt]s$/;
const INDEXES = ["index.ts", "index.js", "index.mts", "index.mjs"];

function readPackageJson(inputs: Inputs, folder: string): PackageJson {
  const path = join(folder, "package.json");
  if (!inputs.exists(path)) return {};
  const text = inputs.readText(path);
  try {
    return JSON.parse(text) ?? {};
  } catch (error) {
    throw new BuildError(`${inputs.name(path)} is not valid JSON: ${(error as Error).message}`);
  }
}

/** Every file below `folder`. Links are not followed, since they may loop or lead outside. */
export function filesUnder(inputs: Inputs, folder: string): string[] {
  return inputs.list(folder).flatMap((name) => {
    const path = join(folder, name);
    const found = lstatSync(path);
    return found.isDirectory() ? filesUnder(inputs, path) : found.isFile() ? [path] : [];
  });
}

function indexOf(inputs: Inputs, folder: string): string[] {
  const index = INDEXES.map((name) => join(folder, name)).find((path) => inputs.exists(path));
  return index ? [index] : [];
}

/** As in Pi: the folder's index, or else its scripts and the indexes of its subfolders. */
function discover(inputs: Inputs, path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  const index = indexOf(inputs, path);
  if (index.length > 0) return index;
  return inputs.list(path).flatMap((name) => {
    const child = join(path, name);
    if (statSync(child, { throwIfNoEntry: false })?.isDirectory()) return indexOf(inputs, child);
    return SCRIPT.test(name) ? [child] : [];
  });
}

function listed(inputs: Inputs, patterns: unknown): string[] {
  if (!Array.isArray(patterns) || patterns.some((pattern) => typeof pattern !== "string")) {
    throw new BuildError('"pi.extensions" in package.json must be a list of paths');
  }
  const matches = (path: string, pattern: string): boolean =>
    minimatch(inputs.name(path), normalize(pattern));
  const excluded = patterns.filter((pattern) => pattern.startsWith("!")).map((pattern) => pattern.slice(1));
  const found = patterns.flatMap((pattern: string) => {
    if (pattern.startsWith("!")) return [];
    if (/[*?{]/.test(pattern)) {
      return filesUnder(inputs, inputs.root).filter((path) => SCRIPT.test(path) && matches(path, pattern));
    }
    const path = join(inputs.root, pattern);
    if (!inputs.exists(path))
      throw new BuildError(`"pi.extensions" in package.json names ${pattern}, which does not exist`);
    return discover(inputs, path);
  });
  return [...new Set(found)].filter((path) => !excluded.some((pattern) => matches(path, pattern)));
}

function entriesOf(inputs: Inputs, settings: PackageJson): string[] {
  if (settings.pi?.extensions) return listed(inputs, settings.pi.extensions);
  const index = indexOf(inputs, inputs.root);
  if (index.length > 0) return index;
  const usual = ["extensions", "src/index.ts", settings.main].filter((path) => typeof path === "string");
  const found = usual.map((path) => join(inputs.root, path)).find((path) => inputs.exists(path));
  return discover(inputs, found ?? inputs.root);
}

function manifestOf(settings: PackageJson, fallbackName: string): object | undefined {
  const requests = settings.carrel?.capabilities;
  if (requests === undefined) return undefined;
  if (
    !Array.isArray(requests) ||
    requests.some((each) => typeof ((each as Request)?.grant ?? each) !== "string")
  ) {
    throw new BuildError(
      '"carrel.capabilities" in package.json must be a list such as [{"grant": "ui", "reason": "to ask"}]',
    );
  }
  return {
    format: 1,
    name: settings.name?.replace(/^@.*\//, "") ?? fallbackName,
    version: settings.version ?? "0.0.0",
    description: settings.description ?? "",
    capabilities: requests.map((each) => (typeof each === "string" ? { grant: each, reason: "" } : each)),
  };
}

/** The nearest package above `file`, if it says that the file is among its extensions. */
function declaringPackage(file: string): string | undefined {
  let folder = dirname(file);
  while (!existsSync(join(folder, "package.json"))) {
    if (folder === dirname(folder)) return undefined;
    folder = dirname(folder);
  }
  const covers = (pattern: string): boolean =>
    isWithin(join(folder, pattern), file) || minimatch(relative(folder, file), normalize(pattern));
  try {
    const settings: PackageJson = JSON.parse(
      new TextDecoder().decode(readFileSync(join(folder, "package.json"))),
    );
    return settings.pi?.extensions?.some(covers) ? folder : undefined;
  } catch {
    // A broken package.json that merely lies above a file is no concern of that file.
    return undefined;
  }
}

export function openSource(given: string): Source {
  if (!existsSync(given)) throw new BuildError(`${given} does not exist`);
  const path = realpathSync(given);
  if (statSync(path).isDirectory()) {
    const inputs = new Inputs(path);
    const settings = readPackageJson(inputs, path);
    const entries = entriesOf(inputs, settings);
    if (entries.length === 0) {
      throw new BuildError(
        'there is no extension in it; add an index.ts, or list files under "pi.extensions" in package.json',
      );
    }
    return { inputs, entries, ownsFolder: true, manifest: manifestOf(settings, basename(path)) };
  }
  const declaring = declaringPackage(path);
  const inputs = new Inputs(declaring ?? dirname(path));
  const manifest = declaring
    ? manifestOf(readPackageJson(inputs, declaring), basename(path, extname(path)))
    : undefined;
  return { inputs, entries: [path], ownsFolder: declaring !== undefined, manifest };
}
