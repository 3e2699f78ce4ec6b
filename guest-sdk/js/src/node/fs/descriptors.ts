// The functions that take a file descriptor.

import { toBytes } from "../support/buffer.ts";
import { concatenate, viewOf } from "../support/bytes.ts";
import { invalidType, invalidValue, outOfRange, requireInteger, systemError } from "../support/errors.ts";
import { flagsOf, lengthOf, type Mode, type Path, pathOf } from "./arguments.ts";
import { Device, isDevice } from "./devices.ts";
import { OpenFile } from "./open-file.ts";
import { type StatOptions, type Stats, toStats } from "./stats.ts";

type Position = number | bigint | null;
export type Range = [offset?: number | null, length?: number | null, position?: Position];
type RangeOptions = { offset?: number; length?: number; position?: Position };

const opened = new Map<number, OpenFile | Device>(
  ["/dev/stdin", "/dev/stdout", "/dev/stderr"].map((path, descriptor) => [descriptor, new Device(path)]),
);
/** Numbers are not used again, so a descriptor that was closed can never mean another file. */
let lastDescriptor = 2;

export function requireDescriptor(descriptor: unknown): number {
  return requireInteger("fd", descriptor, 0, 2 ** 31 - 1);
}

export function fileOf(descriptor: number, syscall: string): OpenFile | Device {
  const file = opened.get(requireDescriptor(descriptor));
  if (!file) throw systemError("EBADF", syscall);
  return file;
}

function numbered(file: OpenFile | Device): number {
  opened.set(++lastDescriptor, file);
  return lastDescriptor;
}

export function open(given: Path, flags?: string | number | null, mode?: Mode | null): number {
  const path = pathOf(given);
  const bits = flagsOf(flags ?? "r");
  return numbered(isDevice(path) ? new Device(path) : new OpenFile(path, bits, mode));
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

/** For a write, anything but a place means the file's own position. */
function positionOf(position: unknown): number | null {
  if (typeof position !== "bigint" && !Number.isSafeInteger(position)) return null;
  return Number(position) < 0 ? null : requireInteger("position", Number(position));
}

function bytesOf(buffer: unknown, expected = "an instance of Buffer, TypedArray, or DataView"): Uint8Array {
  if (!ArrayBuffer.isView(buffer)) throw invalidType("buffer", expected, buffer);
  return viewOf(buffer) as Uint8Array;
}

/** The part of `bytes` and the place in the file, from separate arguments or from an object. */
function select(bytes: Uint8Array, range: Range | [RangeOptions]): [part: Uint8Array, position: unknown] {
  const [first] = range;
  if (Array.isArray(first)) throw invalidType("options", "of type object", first);
  const [offset, length, position] =
    first && typeof first === "object" ? [first.offset, first.length, first.position] : (range as Range);
  const start = requireInteger("offset", offset ?? 0);
  const count = typeof length === "number" ? Math.trunc(length) : bytes.length - start;
  if (start > bytes.length) throw outOfRange("offset", `<= ${bytes.length}`, start);
  if (count < 0) throw outOfRange("length", ">= 0", count);
  if (count > bytes.length - start) throw outOfRange("length", `<= ${bytes.length - start}`, count);
  return [bytes.subarray(start, start + count), position];
}

export function readBytes(descriptor: number, length: number | null, position: number | null): Uint8Array {
  return fileOf(descriptor, "read").read(length, position);
}

export function read(descriptor: number, buffer: ArrayBufferView, ...range: Range | [RangeOptions]): number {
  requireDescriptor(descriptor);
  const bytes = bytesOf(buffer);
  if (bytes.length === 0 && range[1]) throw invalidValue("buffer", buffer, "is empty and cannot be written");
  const [part, position = null] = select(bytes, range);
  if (position !== null && typeof position !== "number" && typeof position !== "bigint")
    throw invalidType("position", "of type bigint or integer", position);
  requireInteger("position", Number(position), -1);
  return fileOf(descriptor, "read").readInto(part, positionOf(position));
}

export function write(descriptor: number, data: string | ArrayBufferView, ...rest: unknown[]): number {
  requireDescriptor(descriptor);
  const [bytes, position] =
    typeof data === "string"
      ? [toBytes(data, rest[1] as string), rest[0]]
      : select(
          bytesOf(data, "of type string or an instance of Buffer, TypedArray, or DataView"),
          rest as Range,
        );
  fileOf(descriptor, "write").write(bytes, positionOf(position));
  return bytes.length;
}

function viewsOf(buffers: ArrayBufferView[]): Uint8Array[] {
  if (!Array.isArray(buffers) || !buffers.every(ArrayBuffer.isView))
    throw invalidType("buffers", "an ArrayBufferView[]", buffers);
  return buffers.map((buffer) => bytesOf(buffer));
}

export function readv(descriptor: number, buffers: ArrayBufferView[], position?: Position): number {
  const file = fileOf(descriptor, "read");
  const start = positionOf(position);
  let done = 0;
  for (const view of viewsOf(buffers)) done += file.readInto(view, start === null ? null : start + done);
  return done;
}

export function writev(descriptor: number, buffers: ArrayBufferView[], position?: Position): number {
  return write(requireDescriptor(descriptor), concatenate(viewsOf(buffers)), 0, null, position);
}

export function fstat(descriptor: number, options?: StatOptions): Stats {
  return toStats(fileOf(descriptor, "fstat").status(), options);
}

export function ftruncate(descriptor: number, length?: number): void {
  const checked = lengthOf(length);
  fileOf(descriptor, "ftruncate").truncate(checked);
}

export function fsync(descriptor: number): void {
  fileOf(descriptor, "fsync").sync("fsync");
}

export function fdatasync(descriptor: number): void {
  fileOf(descriptor, "fdatasync").sync("fdatasync");
}
