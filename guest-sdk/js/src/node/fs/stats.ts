// Facts about files.

import * as files from "carrel:extension/files@1.0.0";
import { present } from "../support/buffer.ts";
import { encodeUtf8 } from "../support/bytes.ts";
import { codeOf, systemError, unlessCode } from "../support/errors.ts";
import { type Encoded, type Mode, modeOf, onPath, optionsOf, type Path, pathOf } from "./arguments.ts";
import { constants } from "./constants.ts";

const TYPE_BITS = {
  file: constants.S_IFREG,
  directory: constants.S_IFDIR,
  symlink: constants.S_IFLNK,
  other: 0,
};

/** The host does not tell devices, pipes and sockets apart, and opens none of them. */
class Entry {
  readonly #kind: files.FileKind;

  constructor(kind: files.FileKind) {
    this.#kind = kind;
  }

  isFile(): boolean {
    return this.#kind === "file";
  }

  isDirectory(): boolean {
    return this.#kind === "directory";
  }

  isSymbolicLink(): boolean {
    return this.#kind === "symlink";
  }

  isBlockDevice(): boolean {
    return false;
  }

  isCharacterDevice(): boolean {
    return false;
  }

  isFIFO(): boolean {
    return false;
  }

  isSocket(): boolean {
    return false;
  }
}

export class Dirent extends Entry {
  name: string;
  parentPath: string;

  constructor({ name, kind }: files.DirectoryEntry, parentPath: string) {
    super(kind);
    this.name = name;
    this.parentPath = parentPath;
  }
}

export const NO_FILE: files.Metadata = {
  kind: "other",
  size: 0n,
  mode: 0,
  modifiedMs: 0,
  accessedMs: 0,
  createdMs: 0,
};

/** What the host does not reveal is 0, as Node has it on systems that lack it. */
export class Stats extends Entry {
  dev = 0;
  ino = 0;
  rdev = 0;
  uid = 0;
  gid = 0;
  nlink = 1;
  blksize = 4096;
  blocks: number;
  mode: number;
  size: number;
  atimeMs: number;
  mtimeMs: number;
  ctimeMs: number;
  birthtimeMs: number;

  constructor(metadata: files.Metadata) {
    super(metadata.kind);
    this.mode = TYPE_BITS[metadata.kind] | metadata.mode;
    this.size = Number(metadata.size);
    this.blocks = Math.ceil(this.size / 512);
    this.atimeMs = metadata.accessedMs;
    this.mtimeMs = this.ctimeMs = metadata.modifiedMs;
    this.birthtimeMs = metadata.createdMs;
  }

  get atime(): Date {
    return dateOf(this.atimeMs);
  }

  get mtime(): Date {
    return dateOf(this.mtimeMs);
  }

  get ctime(): Date {
    return dateOf(this.ctimeMs);
  }

  get birthtime(): Date {
    return dateOf(this.birthtimeMs);
  }
}

const dateOf = (milliseconds: number): Date => new Date(Math.round(Number(milliseconds)));

export interface StatOptions {
  bigint?: boolean;
  throwIfNoEntry?: boolean;
}

export function toStats(metadata: files.Metadata, options?: StatOptions): Stats {
  const stats = new Stats(metadata);
  if (!options?.bigint) return stats;
  for (const [name, value] of Object.entries(stats)) {
    Reflect.set(stats, name, BigInt(Math.trunc(value)));
    if (name.endsWith("Ms")) Reflect.set(stats, name.replace("Ms", "Ns"), BigInt(Math.round(value * 1e6)));
  }
  return stats;
}

/** Undefined if there is nothing at `path`. */
export function metadataIfAny(
  syscall: string,
  path: string,
  followLinks: boolean,
): files.Metadata | undefined {
  return unlessCode(["ENOENT", "ENOTDIR"], () => onPath(syscall, files.stat, path, followLinks));
}

function statistics(syscall: "stat" | "lstat", path: Path, options?: StatOptions): Stats | undefined {
  const metadata =
    options?.throwIfNoEntry === false
      ? metadataIfAny(syscall, pathOf(path), syscall === "stat")
      : onPath(syscall, files.stat, pathOf(path), syscall === "stat");
  return metadata && toStats(metadata, options);
}

export function stat(path: Path, options?: StatOptions): Stats | undefined {
  return statistics("stat", path, options);
}

export function lstat(path: Path, options?: StatOptions): Stats | undefined {
  return statistics("lstat", path, options);
}

/** As in Node, a path that may not be looked at does not exist. The host reports the denial. */
export function existsSync(path: Path): boolean {
  try {
    stat(path);
    return true;
  } catch (error) {
    if (codeOf(error) === "ESTALE") throw error;
    return false;
  }
}

/** Tries what it is asked about, where that changes nothing, so that the answer covers the grants. */
export function access(given: Path, wanted: number | null = constants.F_OK): void {
  const path = pathOf(given);
  const asks = (bit: number): boolean => ((wanted ?? 0) & bit) !== 0;
  const { kind, mode } = onPath("access", files.stat, path, true);
  if (asks(constants.R_OK) && kind === "file") onPath("access", files.read, path, 0n, 0n);
  if (asks(constants.R_OK) && kind === "directory") onPath("access", files.readDirectory, path);
  if (asks(constants.W_OK)) {
    const probe = (): void => onPath("access", files.write, path, new Uint8Array(), { tag: "at", val: 0n });
    unlessCode(["EISDIR"], probe);
  }
  if (asks(constants.X_OK) && (mode & 0o111) === 0) throw systemError("EACCES", "access", path);
}

export function chmod(path: Path, mode: Mode): void {
  onPath("chmod", files.setMode, pathOf(path), modeOf(mode));
}

/** A name as the caller asked for it: text, unless there is another encoding. */
export function presentName(name: string, options?: Encoded): string | Buffer {
  const { encoding } = optionsOf(options);
  return !encoding || encoding === "utf8" ? name : present(encodeUtf8(name), encoding);
}

export function realpath(path: Path, options?: Encoded): string | Buffer {
  return presentName(onPath("realpath", files.realPath, pathOf(path) || "."), options);
}

export function readlink(path: Path, options?: Encoded): string | Buffer {
  return presentName(onPath("readlink", files.readLink, pathOf(path)), options);
}
