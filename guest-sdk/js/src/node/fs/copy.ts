// `cp`, which copies trees.

import * as files from "carrel:extension/files@1.0.0";
import path from "../modules/path.ts";
import { coded, requireBoolean, requireFunction, requireObject } from "../support/errors.ts";
import { notAvailable } from "../support/missing.ts";
import { nextTick } from "../support/ticks.ts";
import { NO_LINKS } from "../table.ts";
import { bitsOf, onPath, type Path, pathOf } from "./arguments.ts";
import { copyFile } from "./content.ts";
import { entriesOf, mkdir, refusal } from "./folders.ts";
import { statusIfAny, statusOf } from "./stats.ts";

const USUAL = {
  dereference: false,
  errorOnExist: false,
  force: true,
  preserveTimestamps: false,
  recursive: false,
  verbatimSymlinks: false,
};

type Settings = typeof USUAL & { mode?: number; filter?: (source: string, destination: string) => unknown };
type Options = Partial<Settings>;

/** Yields each answer of the filter and is given it back, so that `promises.cp` can await it. */
type Steps = Generator<unknown, void>;

function settingsOf(options: Options = {}): Settings {
  const settings = { ...USUAL, ...requireObject("options", options) };
  for (const name of Object.keys(USUAL)) requireBoolean(`options.${name}`, Reflect.get(settings, name));
  bitsOf(settings.mode);
  if (settings.filter !== undefined) requireFunction("options.filter", settings.filter);
  if (settings.dereference && settings.verbatimSymlinks) {
    const message = 'Option "dereference" cannot be used in combination with option "verbatimSymlinks"';
    throw coded(TypeError, "ERR_INCOMPATIBLE_OPTION_PAIR", message);
  }
  return settings;
}

function checkPair(from: string, to: string, source: files.Status, existing: files.Status | undefined): void {
  const isFolder = source.metadata.kind === "directory";
  const fail = (code: string, title: string, cause: string, detail: string): never => {
    throw refusal(`ERR_FS_CP_${code}`, title, "cp", cause, to, detail);
  };
  // An embedded file has no inode.
  if (source.inode && existing?.inode === source.inode && existing.device === source.device)
    fail("EINVAL", "Invalid src or dest", "EINVAL", "src and dest cannot be the same");
  if (existing && isFolder && existing.metadata.kind !== "directory")
    fail(
      "DIR_TO_NON_DIR",
      "Cannot overwrite non-directory with directory",
      "EISDIR",
      `cannot overwrite non-directory ${to} with directory ${from}`,
    );
  if (existing?.metadata.kind === "directory" && !isFolder)
    fail(
      "NON_DIR_TO_DIR",
      "Cannot overwrite directory with non-directory",
      "ENOTDIR",
      `cannot overwrite directory ${to} with non-directory ${from}`,
    );
  if (isFolder && path.resolve(to).startsWith(`${path.resolve(from)}/`))
    fail("EINVAL", "Invalid src or dest", "EINVAL", `cannot copy ${from} to a subdirectory of self ${to}`);
}

function* copyTree(from: string, to: string, settings: Settings, isTop: boolean): Steps {
  if (settings.filter && !(yield settings.filter(from, to))) return;
  const source = statusOf(settings.dereference ? "stat" : "lstat", from, settings.dereference);
  const { kind, mode, accessedMs, modifiedMs } = source.metadata;
  if (kind === "symlink") throw notAvailable(`Copying the link ${from}`, `${NO_LINKS}; pass \`dereference\``);
  const existing = statusIfAny("lstat", to, settings.dereference || kind === "directory");
  checkPair(from, to, source, existing);
  if (kind === "directory") {
    if (!settings.recursive)
      throw refusal(
        "ERR_FS_EISDIR",
        "Path is a directory",
        "cp",
        "EISDIR",
        from,
        `${from} is a directory (not copied)`,
      );
    if (!existing) mkdir(to, { recursive: true });
    for (const { name } of entriesOf(from, false))
      yield* copyTree(path.join(from, name), path.join(to, name), settings, false);
    // Last, since the mode may not let anything be put in it.
    if (!existing && statusOf("chmod", to, false).metadata.mode !== mode)
      onPath("chmod", files.setMode, to, mode & 0o1777);
  } else if (settings.force || !existing) {
    if (isTop && !existing) mkdir(path.dirname(to), { recursive: true });
    copyFile(from, to, settings.mode);
    if (settings.preserveTimestamps) onPath("utime", files.setTimes, to, { accessedMs, modifiedMs }, true);
  } else if (settings.errorOnExist) {
    throw refusal("ERR_FS_CP_EEXIST", "Target already exists", "cp", "EEXIST", to, `${to} already exists`);
  }
}

function stepsOf(source: Path, destination: Path, options?: Options): Steps {
  return copyTree(pathOf(source, "src"), pathOf(destination, "dest"), settingsOf(options), true);
}

async function follow(steps: Steps): Promise<void> {
  for (let step = steps.next(); !step.done; ) step = steps.next(await step.value);
}

export function cpSync(source: Path, destination: Path, options?: Options): void {
  const steps = stepsOf(source, destination, options);
  for (let step = steps.next(); !step.done; step = steps.next(step.value)) {
    if (!(step.value instanceof Promise)) continue;
    const message =
      'Expected boolean to be returned from the "filter" function but got an instance of Promise.';
    throw coded(TypeError, "ERR_INVALID_RETURN_VALUE", message);
  }
}

export async function cp(source: Path, destination: Path, options?: Options): Promise<void> {
  await follow(stepsOf(source, destination, options));
}

export function cpLater(source: Path, destination: Path, ...rest: unknown[]): void {
  const callback = requireFunction("cb", rest.pop());
  follow(stepsOf(source, destination, rest[0] as Options)).then(
    () => nextTick(callback, null),
    (error) => nextTick(callback, error),
  );
}
