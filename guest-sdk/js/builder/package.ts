// What a source path means: which folder is the package, and what its package.json says.

import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, extname, join, normalize, relative, resolve } from "node:path";
import { minimatch } from "minimatch";
import { entriesOf, resourcesOf } from "./entries.ts";
import { BuildError } from "./errors.ts";
import { Inputs, isWithin } from "./inputs.ts";
import type { Resources } from "./pi-resolver.ts";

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

/** What to build of a package. By default, all of it. */
export interface Part {
  /** Its extensions' files, from its folder. */
  only?: string[];
  /** Leaves out its skills, prompts and themes. */
  withoutResources?: boolean;
}

const NO_RESOURCES: Resources = { skills: [], prompts: [], themes: [] };

export interface Source {
  inputs: Inputs;
  entries: string[];
  resources: Resources;
  /** A lone file shares its folder with strangers, so nothing beside it is embedded. */
  ownsFolder: boolean;
  /** Only a package that lists its capabilities has one, since a manifest narrows what is granted. */
  manifest?: object;
}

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

/** The plain paths in `pi.extensions` that do not exist. Pi passes over them without a word. */
function missingEntries(inputs: Inputs, listed: unknown): string[] {
  if (!Array.isArray(listed) || listed.some((entry) => typeof entry !== "string")) {
    throw new BuildError('"pi.extensions" in package.json must be a list of paths');
  }
  const plain = listed.filter((entry) => !/^[!+-]|[*?]/.test(entry));
  return plain.filter((entry) => !inputs.exists(resolve(inputs.root, entry)));
}

async function openFolder(folder: string, warnings: Set<string>, part: Part): Promise<Source> {
  const inputs = new Inputs(folder);
  const settings = readPackageJson(inputs, folder);
  const listed = settings.pi?.extensions;
  const missing = missingEntries(inputs, listed ?? []).map(
    (entry) => `"pi.extensions" in package.json names ${entry}, which does not exist`,
  );
  if (typeof settings.main === "string") inputs.exists(join(folder, settings.main));
  const chosen = (part.only ?? []).map((entry) => resolve(folder, entry));
  const gone = chosen.find((entry) => !inputs.exists(entry));
  if (gone)
    throw new BuildError(`\`only\` in the configuration names ${inputs.name(gone)}, which does not exist`);
  const entries = chosen.length > 0 ? chosen : await entriesOf(inputs, Array.isArray(listed));
  if (entries.length === 0) {
    throw new BuildError(
      missing[0] ??
        'there is no extension in it; add an index.ts, or list files under "pi.extensions" in package.json',
    );
  }
  for (const warning of missing) warnings.add(warning);
  const resources = part.withoutResources ? NO_RESOURCES : await resourcesOf(inputs, warnings);
  return { inputs, entries, resources, ownsFolder: true, manifest: manifestOf(settings, basename(folder)) };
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

export async function openSource(given: string, warnings: Set<string>, part: Part = {}): Promise<Source> {
  if (!existsSync(given)) throw new BuildError(`${given} does not exist`);
  const path = realpathSync(given);
  if (statSync(path).isDirectory()) return openFolder(path, warnings, part);
  const declaring = declaringPackage(path);
  const inputs = new Inputs(declaring ?? dirname(path));
  const manifest = declaring
    ? manifestOf(readPackageJson(inputs, declaring), basename(path, extname(path)))
    : undefined;
  return { inputs, entries: [path], resources: NO_RESOURCES, ownsFolder: declaring !== undefined, manifest };
}
