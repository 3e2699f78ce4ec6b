// Reading and writing whole files.

import * as files from "carrel:extension/files@1.0.0";
import { call } from "../../runtime/index.ts";
import { present, toBytes } from "../support/buffer.ts";
import { asSyscall, codeOf, requireInteger, systemError } from "../support/errors.ts";
import { locate } from "../support/machine.ts";
import { type Encoded, type Mode, onPath, optionsOf, type Path, pathOf } from "./arguments.ts";
import { constants } from "./constants.ts";
import { close, open, readBytes, write } from "./descriptors.ts";
import { OpenFile, PIECE_BYTES, writeAll } from "./open-file.ts";
import { metadataIfAny } from "./stats.ts";

export type FileOptions = Encoded<{ flag?: string | number; mode?: Mode; signal?: AbortSignal }>;
/** A path, a descriptor or a `FileHandle`. */
export type File = Path | number | { fd: number };

/** The flags that the host has a single call for. */
const DIRECT_WRITES = new Map<unknown, files.WriteMode>([
  ["w", { tag: "replace" }],
  ["a", { tag: "append" }],
  ["wx", { tag: "create-new" }],
]);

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

function readWhole(file: File, flag: string | number): Uint8Array {
  const toEnd = (descriptor: number): Uint8Array => readBytes(descriptor, null, null);
  const descriptor = descriptorOf(file);
  if (descriptor !== undefined) return toEnd(descriptor);
  if (flag !== "r") return withOpen(open(file as Path, flag), toEnd);
  try {
    return onPath("open", files.read, pathOf(file), 0n, null);
  } catch (error) {
    // In Node a folder opens, and it is the read that fails.
    throw codeOf(error) === "EISDIR" ? systemError("EISDIR", "read") : error;
  }
}

export function readFile(file: File, options?: FileOptions): Buffer | string {
  const { encoding, flag } = optionsOf(options);
  return present(readWhole(file, flag ?? "r"), encoding);
}

function writeWhole(file: File, data: unknown, options: FileOptions | undefined, usualFlag: string): void {
  const { encoding, flag = usualFlag, mode } = optionsOf(options);
  const bytes = toBytes(data, encoding);
  const descriptor = descriptorOf(file);
  const direct = mode === undefined && DIRECT_WRITES.get(flag);
  if (descriptor !== undefined) write(descriptor, bytes);
  else if (direct) asSyscall(() => writeAll(locate(pathOf(file)), bytes, direct), "open", pathOf(file));
  else withOpen(open(file as Path, flag, mode), (opened) => write(opened, bytes));
}

export function writeFile(file: File, data: unknown, options?: FileOptions): void {
  writeWhole(file, data, options, "w");
}

export function appendFile(file: File, data: unknown, options?: FileOptions): void {
  writeWhole(file, data, options, "a");
}

export function truncate(path: Path, length = 0): void {
  onPath("open", files.truncate, pathOf(path), BigInt(requireInteger("len", Math.max(length, 0))));
}

export function copyFile(source: Path, destination: Path, how = 0): void {
  const [from, to] = [pathOf(source, "src"), pathOf(destination, "dest")];
  const exclusive = (how & constants.COPYFILE_EXCL) !== 0;
  const piece = (offset: number): Uint8Array =>
    call(files.read, locate(from), BigInt(offset), BigInt(PIECE_BYTES));
  const real = (path: string): string => call(files.realPath, locate(path));

  function copy(): void {
    let bytes = piece(0);
    // Emptying the destination would lose the source.
    if (!exclusive && metadataIfAny("copyfile", to, true) && real(from) === real(to)) return;
    const target = new OpenFile(to, exclusive ? "wx" : "w");
    target.chmod(call(files.stat, locate(from), true).mode & 0o777);
    for (let offset = 0; bytes.length > 0; bytes = piece(offset)) {
      target.write(bytes, null);
      offset += bytes.length;
    }
    target.close();
  }

  asSyscall(copy, "copyfile", from, to);
}
