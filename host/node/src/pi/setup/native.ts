// What Pi loads into its own process, by Pi's own reckoning. Nothing of it is run or installed.
//
// Pi's package comes as an argument, because `main.ts` is run where no import would find it.

import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import type * as PiPackage from "@earendil-works/pi-coding-agent";

export type Pi = typeof PiPackage;
type Resource = PiPackage.ResolvedResource;

export interface Place {
  cwd: string;
  agentDir: string;
  /** By default, what Pi has on record. */
  trustsProject?: boolean | undefined;
}

/** An extension, or a package of them. */
export interface Native {
  /** The file or folder that Carrel would build. */
  source: string;
  /** The folder's files that Pi loads, if the user has turned others off. */
  only: string[];
  project: string | null;
  /** Whether only the project's own settings can turn it off. */
  isInProjectSettings: boolean;
  files: Resource[];
}

export interface Loaded {
  native: Native[];
  bridges: Native[];
  /** Packages that are in the settings, and not installed. */
  missing: string[];
}

export async function loadedBy(pi: Pi, { cwd, agentDir, trustsProject }: Place): Promise<Loaded> {
  const settingsWith = (projectTrusted: boolean): PiPackage.SettingsManager =>
    pi.SettingsManager.create(cwd, agentDir, { projectTrusted });
  const isTrusted =
    trustsProject ??
    new pi.ProjectTrustStore(agentDir).get(cwd) ??
    settingsWith(false).getDefaultProjectTrust() === "always";
  const settingsManager = settingsWith(isTrusted);
  const [broken] = settingsManager.drainErrors();
  if (broken) throw new Error(`Pi cannot read its ${broken.scope} settings: ${broken.error.message}`);

  const packages = new pi.DefaultPackageManager({ cwd, agentDir, settingsManager });
  const { extensions } = await packages.resolve(async () => "skip");
  const folders = [join(agentDir, "extensions"), join(cwd, pi.CONFIG_DIR_NAME, "extensions")];
  const loaded: Loaded = { native: [], bridges: [], missing: [] };
  for (const [source, all] of Map.groupBy(extensions, (resource) => sourceOf(resource, folders))) {
    const files = all.filter(({ enabled }) => enabled);
    if (files.length === 0) continue;
    const { scope, source: entry } = files[0].metadata;
    (bridgeOf(files[0].path) ? loaded.bridges : loaded.native).push({
      source,
      only: files.length < all.length ? files.map(({ path }) => relative(source, path)) : [],
      project: scope === "project" ? cwd : null,
      isInProjectSettings: scope === "project" && entry !== "auto",
      files,
    });
  }
  for (const { source, installedPath } of packages.listConfiguredPackages())
    if (!installedPath) loaded.missing.push(source);
  return loaded;
}

/** A package's folder, or an extension's own folder among `folders`, or else its file. */
function sourceOf({ path, metadata }: Resource, folders: string[]): string {
  const own = metadata.packageRoot ?? bridgeOf(path);
  if (own) return own;
  const holder = folders.find((folder) => path.startsWith(folder + sep));
  return holder ? join(holder, relative(holder, path).split(sep)[0]) : path;
}

/** The folder of the bridge that has this file as its entry. An installed one has it a level deeper. */
function bridgeOf(file: string): string | undefined {
  if (!/^carrel\.[jt]s$/.test(basename(file))) return undefined;
  return ["../..", "../../.."]
    .map((way) => join(dirname(file), way))
    .find((folder) => {
      const settings = join(folder, "package.json");
      return existsSync(settings) && /"name":\s*"@carrel\/host"/.test(readFileSync(settings, "utf8"));
    });
}
