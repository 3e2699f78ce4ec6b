// Facts about files.

import * as files from "carrel:extension/files@1.0.0";
import * as constants from "unenv/node/internal/fs/constants";
import { present } from "../support/buffer.ts";
import { encodeUtf8 } from "../support/bytes.ts";
import { codeOf, systemError, unlessCode } from "../support/errors.ts";
import { bitsOf, type Encoded, onPath, optionsOf, type Path, pathOf } from "./arguments.ts";
import { deviceStatus, isDevice } from "./devices.ts";
import { processStatus } from "./processes.ts";

const TYPE_BITS = {
  file: constants.S_IFREG,
  directory: constants.S_IFDIR,
  symlink: constants.S_IFLNK,
  other: 0,
};

const FORMAT = Symbol("format");

abstract class Entry {
  /** The bits of the mode that tell the type. */
  abstract [FORMAT](): number;

  isFile(): boolean {
    return this[FORMAT]() === constants.S_IFREG;
  }

  isDirectory(): boolean {
    return this[FORMAT]() === constants.S_IFDIR;
  }

  isSymbolicLink(): boolean {
    return this[FORMAT]() === constants.S_IFLNK;
  }

  isBlockDevice(): boolean {
    return this[FORMAT]() === constants.S_IFBLK;
  }

  isCharacterDevice(): boolean {
    return this[FORMAT]() === constants.S_IFCHR;
  }

  isFIFO(): boolean {
    return this[FORMAT]() === constants.S_IFIFO;
  }

  isSocket(): boolean {
    return this[FORMAT]() === constants.S_IFSOCK;
  }
}

export class Dirent extends Entry {
  name: string;
  parentPath: string;
  readonly #format: number;

  constructor({ name, kind }: files.DirectoryEntry, parentPath: string) {
    super();
    this.name = name;
    this.parentPath = parentPath;
    // A listing does not tell devices, pipes and sockets apart.
    this.#format =
      kind === "other"
        ? (statusIfAny("scandir", `${parentPath}/${name}`, false)?.format ?? 0)
        : TYPE_BITS[kind];
  }

  [FORMAT](): number {
    return this.#format;
  }
}

/** The host does not tell how much room a file takes, so it is taken to fill whole blocks of this size. */
const BLOCK_BYTES = 4096;
/** The unit of `blocks`. */
const SECTOR_BYTES = 512;

class Figures extends Entry {
  dev: number;
  mode: number;
  nlink: number;
  uid: number;
  gid: number;
  rdev = 0;
  blksize = BLOCK_BYTES;
  ino: number;
  size: number;
  blocks: number;
  atimeMs: number;
  mtimeMs: number;
  ctimeMs: number;
  birthtimeMs: number;
  declare atime: Date;
  declare mtime: Date;

  constructor(status: files.Status) {
    super();
    const { metadata } = status;
    this.dev = Number(status.device);
    this.mode = (status.format || TYPE_BITS[metadata.kind]) | metadata.mode;
    this.nlink = Number(status.links);
    this.uid = status.user;
    this.gid = status.group;
    this.ino = Number(status.inode);
    this.size = Number(metadata.size);
    this.blocks = Math.ceil(this.size / BLOCK_BYTES) * (BLOCK_BYTES / SECTOR_BYTES);
    this.atimeMs = metadata.accessedMs;
    this.mtimeMs = metadata.modifiedMs;
    this.ctimeMs = status.changedMs;
    this.birthtimeMs = metadata.createdMs;
  }

  [FORMAT](): number {
    return Number(this.mode) & constants.S_IFMT;
  }
}

// As in Node, a date is made when it is first read, and is the object's own from then on.
for (const name of ["atime", "mtime", "ctime", "birthtime"] as const) {
  const keep = (stats: Figures, value: Date): Date => {
    Object.defineProperty(stats, name, { value, enumerable: true, writable: true, configurable: true });
    return value;
  };
  Object.defineProperty(Figures.prototype, name, {
    enumerable: true,
    configurable: true,
    get(this: Figures): Date {
      return keep(this, new Date(Math.round(Number(this[`${name}Ms`]))));
    },
    set(this: Figures, value: Date): void {
      keep(this, value);
    },
  });
}

export class Stats extends Figures {}

class BigIntStats extends Figures {
  constructor(status: files.Status) {
    super(status);
    for (const [name, value] of Object.entries(this) as [string, number][]) {
      const whole = BigInt(Math.floor(value));
      Reflect.set(this, name, whole);
      if (!name.endsWith("Ms")) continue;
      // The rest of the number is rounding, since it holds today's date only to a quarter of a microsecond.
      const microseconds = Math.min(Math.round((value - Math.floor(value)) * 1000), 999);
      Reflect.set(this, name.replace("Ms", "Ns"), whole * 1_000_000n + BigInt(microseconds) * 1000n);
    }
    Reflect.set(this, "ino", status.inode);
  }
}

export interface StatOptions {
  bigint?: boolean;
  throwIfNoEntry?: boolean;
}

export function toStats(status: files.Status, options?: StatOptions): Stats {
  return options?.bigint ? new BigIntStats(status) : new Stats(status);
}

/** The host is not asked about devices and processes that exist only in here. */
export function statusOf(syscall: string, path: string, followLinks: boolean): files.Status {
  if (isDevice(path)) return deviceStatus(path);
  return processStatus(path) ?? onPath(syscall, files.getStatus, path, followLinks);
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
  return unlessCode(["ENOENT", "ENOTDIR"], () => statusOf(syscall, path, followLinks));
}

function statistics(syscall: "stat" | "lstat", path: Path, options?: StatOptions): Stats | undefined {
  const status =
    options?.throwIfNoEntry === false
      ? statusIfAny(syscall, pathOf(path), syscall === "stat")
      : statusOf(syscall, pathOf(path), syscall === "stat");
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
export function access(given: Path, wanted?: number | null): void {
  const path = pathOf(given);
  const bits = bitsOf(wanted);
  const asks = (bit: number): boolean => (bits & bit) !== 0;
  const { kind, mode } = statusOf("access", path, true).metadata;
  if (asks(constants.R_OK) && kind === "file") onPath("access", files.read, path, 0n, 0n);
  if (asks(constants.R_OK) && kind === "directory") onPath("access", files.readDirectory, path);
  if (asks(constants.W_OK) && !isDevice(path)) {
    const probe = (): void => onPath("access", files.write, path, new Uint8Array(), { tag: "at", val: 0n });
    unlessCode(["EISDIR"], probe);
  }
  if (asks(constants.X_OK) && (mode & 0o111) === 0) throw systemError("EACCES", "access", path);
}

/** A name as the caller asked for it: text, unless there is another encoding. */
export function presentName(name: string, options?: Encoded): string | Buffer {
  const { encoding } = optionsOf(options);
  return !encoding || encoding === "utf8" ? name : present(encodeUtf8(name), encoding);
}

export function realpath(path: Path, options?: Encoded): string | Buffer {
  optionsOf(options);
  return presentName(onPath("realpath", files.realPath, pathOf(path) || "."), options);
}

export function readlink(path: Path, options?: Encoded): string | Buffer {
  optionsOf(options);
  return presentName(onPath("readlink", files.readLink, pathOf(path)), options);
}
