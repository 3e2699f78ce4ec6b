// The Pi that an extension is linked with. If the user runs another version than the SDK installs, its
// code is copied to a folder among the SDK's packages. So the build reads nothing else of the user's,
// and the component holds none of their paths.

import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, realpathSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { BuildError } from "./errors.ts";

const PACKAGE = "@earendil-works/pi-coding-agent";

/** The versions that the tests run. docs/pi.md and the bridge's package.json say the same. */
export const TESTED = { oldest: [1, 10], newest: [1, 11] };

/** Parts of a package that no build reads. */
const UNUSED = /^(node_modules|bundle|docs|examples)$|\.(map|d\.ts)$/;

interface Settings {
  version: string;
  dependencies?: Record<string, string>;
}

export function settingsOf(folder: string): Settings {
  return JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
}

/** Negative for a version older than those that are tested, and positive for a newer one. */
export function distanceFromTested(version: string): number {
  const [major, minor] = version.split(".").map(Number);
  const from = (edge: number[]): number => major - edge[0] || minor - edge[1];
  return Math.min(from(TESTED.oldest), 0) + Math.max(from(TESTED.newest), 0);
}

function find(name: string, from: string): string | undefined {
  const folder = join(from, "node_modules", name);
  if (existsSync(folder)) return realpathSync(folder);
  return from === dirname(from) ? undefined : find(name, dirname(from));
}

/** Copies a package, with those of its dependencies that `wanted` accepts and all of theirs. */
function copy(name: string, folder: string, target: string, wanted: (name: string) => boolean): void {
  const destination = join(target, name);
  if (existsSync(destination)) return;
  const filter = (path: string): boolean => path === folder || !UNUSED.test(basename(path));
  cpSync(folder, destination, { recursive: true, filter });
  const isPis = name.startsWith(dirname(PACKAGE));
  for (const dependency of Object.keys(settingsOf(folder).dependencies ?? {})) {
    const found = !isPis || wanted(dependency) ? find(dependency, folder) : undefined;
    if (found) copy(dependency, found, target, wanted);
  }
}

/** For a Pi that is one compiled file. */
function install(version: string, folder: string): void {
  const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-save", "--engine-strict=false"];
  try {
    execFileSync("npm", ["install", ...flags, "--prefix", folder, `${PACKAGE}@${version}`], {
      stdio: "pipe",
    });
  } catch (error) {
    throw new BuildError(`cannot install the code of Pi ${version} from npm: ${(error as Error).message}`);
  }
}

/** Gives the folder of a copy, below `installed`, of the Pi in `folder`. */
export function copyOfPi(folder: string, installed: string, isPure: (name: string) => boolean): string {
  const { version } = settingsOf(folder);
  if (!/^\d+\.\d+\.\d+[\w.+-]*$/.test(version) || distanceFromTested(version) < 0) {
    throw new BuildError(
      `Pi ${version} is too old for Carrel; update it to ${TESTED.oldest.join(".")} or later`,
    );
  }
  const target = join(installed, `pi-${version}`);
  if (!existsSync(target)) {
    const staging = mkdtempSync(`${target}-`);
    try {
      const wanted = (name: string): boolean => name.startsWith(dirname(PACKAGE)) || isPure(name);
      if (existsSync(join(folder, "dist/index.js")))
        copy(PACKAGE, folder, join(staging, "node_modules"), wanted);
      else install(version, staging);
      renameSync(staging, target);
    } catch (error) {
      // Another build may have been quicker.
      if (!existsSync(target)) throw error;
    } finally {
      rmSync(staging, { recursive: true, force: true });
    }
  }
  return join(target, "node_modules", PACKAGE);
}
