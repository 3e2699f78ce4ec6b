// Listing, making, moving, copying and removing.

import * as files from "carrel:extension/files@1.0.0";
import { call } from "../../runtime/index.ts";
import path from "../modules/path.ts";
import { asSyscall, coded, unlessCode } from "../support/errors.ts";
import { locate } from "../support/machine.ts";
import { notAvailable } from "../support/missing.ts";
import { random } from "../support/random.ts";
import { NO_LINKS } from "../table.ts";
import { type Encoded, type Mode, modeOf, onPath, optionsOf, type Path, pathOf } from "./arguments.ts";
import { copyFile } from "./content.ts";
import { Dirent, metadataIfAny, presentName } from "./stats.ts";

const STICKY = 0o1000;

export interface ListOptions {
  withFileTypes?: boolean;
  recursive?: boolean;
}

/** Level by level, as Node does. Links are listed and not followed. */
export function entriesOf(root: string, recursive: boolean | undefined, syscall = "scandir"): Dirent[] {
  const entries: Dirent[] = [];
  const folders = [root];
  for (const folder of folders) {
    for (const entry of onPath(syscall, files.readDirectory, folder)) {
      entries.push(new Dirent(entry, folder));
      if (recursive && entry.kind === "directory") folders.push(path.join(folder, entry.name));
    }
  }
  return entries;
}

/** The path of `entry` from the folder that was listed. */
export function nameBelow(root: string, { parentPath, name }: Dirent): string {
  return parentPath === root ? name : path.join(path.relative(root, parentPath), name);
}

export function readdir(folder: Path, options?: Encoded<ListOptions>): (Dirent | string | Buffer)[] {
  const { withFileTypes, recursive } = optionsOf(options);
  const root = pathOf(folder);
  const entries = entriesOf(root, recursive);
  return withFileTypes ? entries : entries.map((entry) => presentName(nameBelow(root, entry), options));
}

/** `folder` and those above it that do not exist, outermost first. */
function missingFolders(folder: string): string[] {
  const missing: string[] = [];
  // A folder that may not be looked at is above the grant, and so not one that will be made.
  const isMissing = (each: string): boolean =>
    unlessCode(["EACCES"], () => !metadataIfAny("mkdir", each, true)) ?? false;
  for (let each = folder; each !== missing[0] && isMissing(each); each = path.dirname(each))
    missing.unshift(each);
  return missing;
}

/** With `recursive`, gives the first folder that it made. */
export function mkdir(
  given: Path,
  options?: Mode | { recursive?: boolean; mode?: Mode } | null,
): string | undefined {
  const { recursive = false, mode } = typeof options === "object" ? (options ?? {}) : { mode: options };
  const folder = pathOf(given);
  const permissions = mode === undefined ? undefined : modeOf(mode);
  const made = recursive ? missingFolders(folder) : [folder];
  onPath("mkdir", files.createDirectory, folder, Boolean(recursive));
  if (permissions !== undefined) {
    for (const each of made.toReversed()) {
      // The mode that it got shows what the umask allows.
      const allowed = onPath("mkdir", files.stat, each, true).mode | STICKY;
      onPath("mkdir", files.setMode, each, permissions & allowed & (STICKY | 0o777));
    }
  }
  return recursive ? made[0] : undefined;
}

const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

export function mkdtemp(prefix: Path, options?: Encoded): string | Buffer {
  const start = pathOf(prefix, "prefix");
  const folder =
    start + Array.from({ length: 6 }, () => LETTERS[Math.floor(random() * LETTERS.length)]).join("");
  asSyscall(() => mkdir(folder, 0o700), "mkdtemp", `${start}XXXXXX`);
  return presentName(folder, options);
}

function refusal(code: string, message: string): Error {
  return Object.assign(coded(Error, code, message), { name: "SystemError" });
}

export function unlink(file: Path): void {
  onPath("unlink", files.removeFile, pathOf(file));
}

export function rmdir(folder: Path, options?: { recursive?: boolean }): void {
  onPath("rmdir", files.removeDirectory, pathOf(folder), Boolean(options?.recursive));
}

export function rm(given: Path, options?: { recursive?: boolean; force?: boolean }): void {
  const target = pathOf(given);
  const found = options?.force
    ? metadataIfAny("lstat", target, false)
    : onPath("lstat", files.stat, target, false);
  if (!found) return;
  if (found.kind !== "directory") unlink(target);
  else if (options?.recursive) rmdir(target, options);
  else throw refusal("ERR_FS_EISDIR", `Path is a directory: rm returned EISDIR (is a directory) ${target}`);
}

export function rename(source: Path, destination: Path): void {
  const [from, to] = [pathOf(source, "oldPath"), pathOf(destination, "newPath")];
  asSyscall(() => call(files.rename, locate(from), locate(to)), "rename", from, to);
}

interface CopyOptions {
  recursive?: boolean;
  force?: boolean;
  errorOnExist?: boolean;
  dereference?: boolean;
  filter?: (source: string, destination: string) => unknown;
}

/** Yields each answer of the filter and is given it back, so that `promises.cp` can await it. */
function* copyTree(from: string, to: string, options: CopyOptions = {}): Generator<unknown, void> {
  if (options.filter && !(yield options.filter(from, to))) return;
  const { kind } = onPath("lstat", files.stat, from, Boolean(options.dereference));
  if (kind === "symlink") throw notAvailable(`Copying the link ${from}`, `${NO_LINKS}; pass \`dereference\``);
  if (`${path.resolve(to)}/`.startsWith(`${path.resolve(from)}/`)) {
    throw refusal("ERR_FS_CP_EINVAL", `Cannot copy ${from} to itself or into itself, ${to}`);
  }
  if (kind === "directory") {
    if (!options.recursive)
      throw refusal("ERR_FS_EISDIR", `Recursive option not enabled, cannot copy a directory: ${from}`);
    mkdir(to, { recursive: true });
    for (const { name } of entriesOf(from, false))
      yield* copyTree(path.join(from, name), path.join(to, name), options);
  } else if ((options.force ?? true) || !metadataIfAny("lstat", to, false)) {
    mkdir(path.dirname(to), { recursive: true });
    copyFile(from, to);
  } else if (options.errorOnExist) {
    throw refusal("ERR_FS_CP_EEXIST", `Target already exists: ${to}`);
  }
}

export function cpSync(source: Path, destination: Path, options?: CopyOptions): void {
  const steps = copyTree(pathOf(source, "src"), pathOf(destination, "dest"), options);
  for (let step = steps.next(); !step.done; ) step = steps.next(step.value);
}

export async function cp(source: Path, destination: Path, options?: CopyOptions): Promise<void> {
  const steps = copyTree(pathOf(source, "src"), pathOf(destination, "dest"), options);
  for (let step = steps.next(); !step.done; ) step = steps.next(await step.value);
}
