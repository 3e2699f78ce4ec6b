// Listing, making, moving, copying and removing.

import * as files from "carrel:extension/files@1.0.0";
import { call } from "../../runtime/index.ts";
import path from "../modules/path.ts";
import {
  asSyscall,
  errnoOf,
  requireBoolean,
  requireInteger,
  requireObject,
  SYSTEM_ERRORS,
  unlessCode,
} from "../support/errors.ts";
import { locate } from "../support/machine.ts";
import { random } from "../support/random.ts";
import { type Encoded, type Mode, modeOf, onPath, optionsOf, type Path, pathOf } from "./arguments.ts";
import { Dirent, metadataIfAny, presentName } from "./stats.ts";

const STICKY = 0o1000;

export interface ListOptions {
  withFileTypes?: boolean;
  recursive?: boolean;
}

function leadsToFolder(link: string): boolean {
  return unlessCode(["ELOOP"], () => metadataIfAny("scandir", link, true))?.kind === "directory";
}

/** Level by level, as Node does. */
export function entriesOf(
  root: string,
  recursive: boolean | undefined,
  syscall = "scandir",
  followLinks = false,
): Dirent[] {
  const entries: Dirent[] = [];
  const folders = [root];
  for (const folder of folders) {
    for (const entry of onPath(syscall, files.readDirectory, folder)) {
      entries.push(new Dirent(entry, folder));
      if (!recursive || entry.kind === "file") continue;
      const below = path.join(folder, entry.name);
      if (entry.kind === "directory" || (followLinks && leadsToFolder(below))) folders.push(below);
    }
  }
  return entries;
}

/** Gives each name the encoding that was asked for. */
export function encoded(entries: Dirent[], options?: Encoded): Dirent[] {
  if (!optionsOf(options).encoding) return entries;
  return entries.map((entry) => Object.assign(entry, { name: presentName(entry.name, options) }));
}

/** The path of `entry` from the folder that was listed. */
export function nameBelow(root: string, { parentPath, name }: Dirent): string {
  return parentPath === root ? name : path.join(path.relative(root, parentPath), name);
}

export function readdir(folder: Path, options?: Encoded<ListOptions>): (Dirent | string | Buffer)[] {
  const { withFileTypes, recursive } = optionsOf(options);
  const root = pathOf(folder);
  // Node follows links to folders only when it lists names.
  const entries = entriesOf(
    root,
    requireBoolean("options.recursive", recursive ?? false),
    "scandir",
    !withFileTypes,
  );
  return withFileTypes
    ? encoded(entries, options)
    : entries.map((entry) => presentName(nameBelow(root, entry), options));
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
  requireBoolean("options.recursive", recursive);
  const permissions = mode === undefined || mode === null ? undefined : modeOf(mode);
  const made = recursive ? missingFolders(folder) : [folder];
  onPath("mkdir", files.createDirectory, folder, recursive);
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
  optionsOf(options);
  const start = pathOf(prefix, "prefix");
  const folder =
    start + Array.from({ length: 6 }, () => LETTERS[Math.floor(random() * LETTERS.length)]).join("");
  asSyscall(() => mkdir(folder, 0o700), "mkdtemp", `${start}XXXXXX`);
  return presentName(folder, options);
}

/** An error that Node words itself, in the manner of a system call's. */
export function refusal(
  code: string,
  title: string,
  syscall: string,
  cause: string,
  path: string,
  detail = SYSTEM_ERRORS[cause][1],
): Error {
  const errno = Math.abs(errnoOf(cause) ?? 0);
  const info = { code: cause, message: detail, path, syscall, errno };
  const error = new Error(`${title}: ${syscall} returned ${cause} (${detail}) ${path}`);
  return Object.assign(error, { name: "SystemError", code, info, errno, syscall, path });
}

export function unlink(file: Path): void {
  onPath("unlink", files.removeFile, pathOf(file));
}

interface RemoveOptions {
  recursive?: boolean;
  force?: boolean;
  maxRetries?: number;
  retryDelay?: number;
}

/** Retries are for Windows, where another program's open file holds up a removal. */
function removalOf(options: RemoveOptions = {}): { recursive: boolean; force: boolean } {
  const {
    recursive = false,
    force = false,
    maxRetries = 0,
    retryDelay = 0,
  } = requireObject("options", options);
  requireInteger("options.maxRetries", maxRetries, 0, 2 ** 32 - 1);
  requireInteger("options.retryDelay", retryDelay, 0, 2 ** 31 - 1);
  return {
    recursive: requireBoolean("options.recursive", recursive),
    force: requireBoolean("options.force", force),
  };
}

export function rmdir(folder: Path, options?: RemoveOptions): void {
  onPath("rmdir", files.removeDirectory, pathOf(folder), removalOf(options).recursive);
}

export function rm(given: Path, options?: RemoveOptions): void {
  const target = pathOf(given);
  const { recursive, force } = removalOf(options);
  const found = force ? metadataIfAny("lstat", target, false) : onPath("lstat", files.stat, target, false);
  if (!found) return;
  if (found.kind !== "directory") unlink(target);
  else if (recursive) rmdir(target, { recursive });
  else throw refusal("ERR_FS_EISDIR", "Path is a directory", "rm", "EISDIR", target, "is a directory");
}

export function rename(source: Path, destination: Path): void {
  const [from, to] = [pathOf(source, "oldPath"), pathOf(destination, "newPath")];
  asSyscall(() => call(files.rename, locate(from), locate(to)), "rename", from, to);
}
