// Reading and writing whole files.

import * as files from "carrel:extension/files@1.0.0";
import * as constants from "unenv/node/internal/fs/constants";
import { call } from "../../runtime/index.ts";
import { present, toBytes } from "../support/buffer.ts";
import { asSyscall, codeOf, invalidType, requireBoolean, systemError } from "../support/errors.ts";
import { locate } from "../support/machine.ts";
import {
  bitsOf,
  type Encoded,
  flagsOf,
  lengthOf,
  type Mode,
  onPath,
  optionsOf,
  type Path,
  pathOf,
  permissionsOf,
  USUAL_MODE,
} from "./arguments.ts";
import { close, fsync, open, readBytes, write } from "./descriptors.ts";
import { isDevice } from "./devices.ts";
import { OpenFile } from "./open-file.ts";
import { largestPiece, piecesOf, usualPiece, type WholeWrite, writePieces } from "./pieces.ts";

export type FileOptions = Encoded<{
  flag?: string | number;
  mode?: Mode;
  flush?: boolean;
  signal?: AbortSignal;
}>;
/** A path, a descriptor or a `FileHandle`. */
export type File = Path | number | { fd: number };

const { O_APPEND, O_CREAT, O_DSYNC, O_EXCL, O_NOFOLLOW, O_RDWR, O_TRUNC, O_WRONLY } = constants;

/** What the host calls a write with these flags, if it can make one in a single step. */
function writeModeOf(flags: number): files.WriteMode | undefined {
  if (!(flags & O_CREAT) || !(flags & (O_WRONLY | O_RDWR))) return undefined;
  if (flags & O_EXCL) return { tag: "create-new" };
  if (flags & O_NOFOLLOW) return undefined;
  if (flags & O_TRUNC) return { tag: "replace" };
  return flags & O_APPEND ? { tag: "append" } : undefined;
}

function descriptorOf(file: File): number | undefined {
  return typeof file === "number" ? file : (file as { fd?: number } | null)?.fd;
}

function withOpen<Result>(descriptor: number, use: (descriptor: number) => Result): Result {
  try {
    return use(descriptor);
  } finally {
    close(descriptor);
  }
}

function readIfSmall(path: string): Uint8Array | undefined {
  const most = asSyscall(largestPiece, "open", path);
  const bytes = onPath("open", files.read, path, 0n, BigInt(most));
  return bytes.length < most ? bytes : undefined;
}

function readWhole(file: File, flag: string | number): Uint8Array {
  const toEnd = (descriptor: number): Uint8Array => readBytes(descriptor, null, null);
  const descriptor = descriptorOf(file);
  if (descriptor !== undefined) return toEnd(descriptor);
  if (flag !== "r" || isDevice(pathOf(file))) return withOpen(open(file as Path, flag), toEnd);
  try {
    return readIfSmall(pathOf(file)) ?? withOpen(open(file as Path), toEnd);
  } catch (error) {
    // In Node a folder opens, and it is the read that fails.
    throw codeOf(error) === "EISDIR" ? systemError("EISDIR", "read") : error;
  }
}

export function readFile(file: File, options?: FileOptions): Buffer | string {
  const { encoding, flag } = optionsOf(options);
  return present(readWhole(file, flag ?? "r"), encoding);
}

function writeInOneStep(path: string, bytes: Uint8Array, how: WholeWrite): void {
  // An append that is split could be mixed with another writer's.
  const most = how.mode.tag === "append" ? largestPiece() : usualPiece();
  const isPlain = how.permissions === USUAL_MODE && !how.flush;
  if (isPlain && bytes.length <= most) call(files.write, path, bytes, how.mode);
  else writePieces(path, piecesOf(bytes, usualPiece()), how);
}

function writeWhole(file: File, data: unknown, options: FileOptions | undefined, usualFlag: string): void {
  const { encoding, flag, mode, flush } = optionsOf(options);
  requireBoolean("options.flush", flush ?? false);
  if (typeof data !== "string" && !ArrayBuffer.isView(data))
    throw invalidType("data", "of type string or an instance of Buffer, TypedArray, or DataView", data);
  const bytes = toBytes(data, encoding);
  const put = (descriptor: number): void => {
    write(descriptor, bytes);
    if (flush) fsync(descriptor);
  };
  const descriptor = descriptorOf(file);
  const flags = flagsOf(flag || usualFlag);
  const writeMode = writeModeOf(flags);
  if (descriptor !== undefined) {
    put(descriptor);
  } else if (writeMode && !isDevice(pathOf(file))) {
    const path = pathOf(file);
    const how = {
      mode: writeMode,
      permissions: permissionsOf(mode),
      flush: Boolean(flush || flags & O_DSYNC),
    };
    asSyscall(() => writeInOneStep(locate(path), bytes, how), "open", path);
  } else {
    withOpen(open(file as Path, flags, mode), put);
  }
}

export function writeFile(file: File, data: unknown, options?: FileOptions): void {
  writeWhole(file, data, options, "w");
}

export function appendFile(file: File, data: unknown, options?: FileOptions): void {
  writeWhole(file, data, options, "a");
}

export function truncate(path: Path, length?: number): void {
  onPath("open", files.truncate, pathOf(path), BigInt(lengthOf(length)));
}

function* contentOf(file: OpenFile): Generator<Uint8Array> {
  for (let piece = file.read(usualPiece(), null); piece.length > 0; piece = file.read(usualPiece(), null)) {
    yield piece;
  }
}

export function copyFile(source: Path, destination: Path, how?: number | null): void {
  const [from, to] = [pathOf(source, "src"), pathOf(destination, "dest")];
  const mode: files.WriteMode =
    bitsOf(how) & constants.COPYFILE_EXCL ? { tag: "create-new" } : { tag: "replace" };

  function copy(): void {
    if (bitsOf(how) & constants.COPYFILE_FICLONE_FORCE) throw systemError("ENOTSUP", "copyfile");
    const file = new OpenFile(from, "r");
    try {
      const permissions = file.status().metadata.mode & 0o777;
      writePieces(locate(to), contentOf(file), { mode, permissions, flush: false });
      // Neither the umask nor the mode of an old file counts for a copy.
      if (call(files.stat, locate(to), true).mode !== permissions)
        call(files.setMode, locate(to), permissions);
    } finally {
      file.close();
    }
  }

  asSyscall(copy, "copyfile", from, to);
}
