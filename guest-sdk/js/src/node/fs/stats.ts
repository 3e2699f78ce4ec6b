// Facts about files.

import * as files from "carrel:extension/files@1.0.0";
import * as constants from "unenv/node/internal/fs/constants";
import { present } from "../support/buffer.ts";
import { encodeUtf8 } from "../support/bytes.ts";
import { codeOf, systemError, unlessCode } from "../support/errors.ts";
import { type Encoded, type Mode, modeOf, onPath, optionsOf, type Path, pathOf } from "./arguments.ts";

const TYPE_BITS = {
  file: constants.S_IFREG,
  directory: constants.S_IFDIR,
  symlink: constants.S_IFLNK,
  other: 0,
};

class Entry {
  readonly #format: number;

  constructor(format: number) {
    this.#format = format;
  }

  isFile(): boolean {
    return this.#format === constants.S_IFREG;
  }

  isDirectory(): boolean {
    return this.#format === constants.S_IFDIR;
  }

  isSymbolicLink(): boolean {
    return this.#format === constants.S_IFLNK;
  }

  isBlockDevice(): boolean {
    return this.#format === constants.S_IFBLK;
  }

  isCharacterDevice(): boolean {
    return this.#format === constants.S_IFCHR;
  }

  isFIFO(): boolean {
    return this.#format === constants.S_IFIFO;
  }

  isSocket(): boolean {
    return this.#format === constants.S_IFSOCK;
  }
}

export class Dirent extends Entry {
  name: string;
  parentPath: string;

  constructor({ name, kind }: files.DirectoryEntry, parentPath: string) {
    // A listing does not tell devices, pipes and sockets apart.
    super(
      kind === "other"
        ? (statusIfAny("scandir", `${parentPath}/${name}`, false)?.format ?? 0)
        : TYPE_BITS[kind],
    );
    this.name = name;
    this.parentPath = parentPath;
  }
}

export const NO_FILE: files.Status = {
  metadata: { kind: "other", size: 0n, mode: 0, modifiedMs: 0, accessedMs: 0, createdMs: 0 },
  changedMs: 0,
  format: 0,
  device: 0n,
  inode: 0n,
  links: 0n,
  user: 0,
  group: 0,
};

export class Stats extends Entry {
  dev: number;
  ino: number;
  rdev = 0;
  uid: number;
  gid: number;
  nlink: number;
  blksize = 4096;
  blocks: number;
  mode: number;
  size: number;
  atimeMs: number;
  mtimeMs: number;
  ctimeMs: number;
  birthtimeMs: number;

  constructor(status: files.Status) {
    const { metadata } = status;
    const format = status.format || TYPE_BITS[metadata.kind];
    super(format);
    this.dev = Number(status.device);
    this.ino = Number(status.inode);
    this.uid = status.user;
    this.gid = status.group;
    this.nlink = Number(status.links);
    this.mode = format | metadata.mode;
    this.size = Number(metadata.size);
    this.blocks = Math.ceil(this.size / 512);
    this.atimeMs = metadata.accessedMs;
    this.mtimeMs = metadata.modifiedMs;
    this.ctimeMs = status.changedMs;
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

export function toStats(status: files.Status, options?: StatOptions): Stats {
  const stats = new Stats(status);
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

export function statusIfAny(syscall: string, path: string, followLinks: boolean): files.Status | undefined {
  return unlessCode(["ENOENT", "ENOTDIR"], () => onPath(syscall, files.getStatus, path, followLinks));
}

function statistics(syscall: "stat" | "lstat", path: Path, options?: StatOptions): Stats | undefined {
  const status =
    options?.throwIfNoEntry === false
      ? statusIfAny(syscall, pathOf(path), syscall === "stat")
      : onPath(syscall, files.getStatus, pathOf(path), syscall === "stat");
  return status && toStats(status, options);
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
