// The functions that take a file descriptor.

import { toBytes } from "../support/buffer.ts";
import { concatenate, viewOf } from "../support/bytes.ts";
import { invalidType, requireInteger, systemError } from "../support/errors.ts";
import { stderr, stdout } from "../support/standard-streams.ts";
import { type Mode, modeOf, type Path, pathOf } from "./arguments.ts";
import { OpenFile } from "./open-file.ts";
import { type StatOptions, type Stats, toStats } from "./stats.ts";

type Position = number | bigint | null;
export type Range = [offset?: number | null, length?: number | null, position?: Position];
type RangeOptions = { offset?: number; length?: number; position?: Position };

const opened = new Map<number, OpenFile>();
/** Numbers are not used again, so a descriptor that was closed can never mean another file. */
let lastDescriptor = 2;

function fileOf(descriptor: number, syscall: string): OpenFile {
  const file = opened.get(requireInteger("fd", descriptor, 0, 2 ** 31 - 1));
  if (!file) throw systemError("EBADF", syscall);
  return file;
}

function numbered(file: OpenFile): number {
  opened.set(++lastDescriptor, file);
  return lastDescriptor;
}

export function open(path: Path, flags?: string | number | null, mode?: Mode | null): number {
  return numbered(new OpenFile(pathOf(path), flags ?? "r", mode));
}

/** Another descriptor for the same open file, as a child gets. The standard streams need none. */
export function duplicate(descriptor: number): number {
  return descriptor <= 2 ? descriptor : numbered(fileOf(descriptor, "dup").share());
}

export function close(descriptor: number): void {
  const file = fileOf(descriptor, "close");
  opened.delete(descriptor);
  file.close();
}

function positionOf(position: unknown): number | null {
  if (typeof position !== "number" && typeof position !== "bigint") return null;
  return position < 0 ? null : requireInteger("position", Number(position));
}

/** The part of `buffer` and the place in the file, from separate arguments or from an object. */
function select(buffer: unknown, range: Range | [RangeOptions]): [part: Uint8Array, position: number | null] {
  const bytes = viewOf(buffer);
  if (!bytes) throw invalidType("buffer", "an instance of Buffer, TypedArray, or DataView", buffer);
  const [first] = range;
  const [offset, length, position] =
    first && typeof first === "object" ? [first.offset, first.length, first.position] : (range as Range);
  const start = requireInteger("offset", offset ?? 0, 0, bytes.length);
  const count = requireInteger("length", length ?? bytes.length - start, 0, bytes.length - start);
  return [bytes.subarray(start, start + count), positionOf(position)];
}

/** Standard input is always at its end. */
export function readBytes(descriptor: number, length: number | null, position: number | null): Uint8Array {
  return descriptor === 0 ? new Uint8Array() : fileOf(descriptor, "read").read(length, position);
}

export function read(descriptor: number, buffer: ArrayBufferView, ...range: Range | [RangeOptions]): number {
  const [part, position] = select(buffer, range);
  return descriptor === 0 ? 0 : fileOf(descriptor, "read").readInto(part, position);
}

export function write(descriptor: number, data: string | ArrayBufferView, ...rest: unknown[]): number {
  const [bytes, position] =
    typeof data === "string"
      ? [toBytes(data, rest[1] as string), positionOf(rest[0])]
      : select(data, rest as Range);
  if (descriptor === 1 || descriptor === 2) (descriptor === 1 ? stdout : stderr).write(bytes);
  else fileOf(descriptor, "write").write(bytes, position);
  return bytes.length;
}

export function writev(descriptor: number, buffers: ArrayBufferView[], position?: Position): number {
  return write(descriptor, concatenate(buffers.map((buffer) => toBytes(buffer))), 0, null, position);
}

export function fstat(descriptor: number, options?: StatOptions): Stats {
  return toStats(fileOf(descriptor, "fstat").status(), options);
}

export function ftruncate(descriptor: number, length = 0): void {
  fileOf(descriptor, "ftruncate").truncate(requireInteger("len", Math.max(length, 0)));
}

export function fchmod(descriptor: number, mode: Mode): void {
  fileOf(descriptor, "fchmod").chmod(modeOf(mode));
}

export function fsync(descriptor: number): void {
  fileOf(descriptor, "fsync").sync("fsync");
}

export function fdatasync(descriptor: number): void {
  fileOf(descriptor, "fdatasync").sync("fdatasync");
}
