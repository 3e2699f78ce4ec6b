// From a module's bytes to its parts. The code of its functions is left for translate.ts.

import { CompileError, UnsupportedFeature } from "./errors.ts";
import { Reader, type ValueType } from "./reader.ts";

export interface Signature {
  parameters: ValueType[];
  results: ValueType[];
  /** The same for equal signatures. */
  key: string;
}

export interface Limits {
  initial: number;
  maximum: number | undefined;
}

export interface TableType extends Limits {
  type: ValueType;
}

export interface GlobalType {
  type: ValueType;
  isMutable: boolean;
}

export type Import = { module: string; name: string } & (
  | { kind: "function"; signature: Signature }
  | { kind: "table"; table: TableType }
  | { kind: "memory"; limits: Limits }
  | { kind: "global"; global: GlobalType }
);

export interface Export {
  name: string;
  kind: Import["kind"];
  index: number;
}

/** A value that is worked out when the module is instantiated. */
export type Constant = (instance: { globals: { value: unknown }[]; functions: unknown[] }) => unknown;

export interface Segment<Content> {
  content: Content;
  /** The table or memory that gets it at the start. */
  target?: { index: number; offset: Constant };
  /** Whether code may copy from it later. */
  isKept: boolean;
}

export interface Body {
  locals: { count: number; type: ValueType }[];
  code: Uint8Array;
}

export class Parts {
  signatures: Signature[] = [];
  imports: Import[] = [];
  /** Of every function, the imported ones first. */
  functions: Signature[] = [];
  tables: TableType[] = [];
  memories: Limits[] = [];
  globals: (GlobalType & { initial: Constant })[] = [];
  exports: Export[] = [];
  start: number | undefined;
  elements: Segment<Constant[]>[] = [];
  /** Of the last of `functions`. */
  bodies: Body[] = [];
  data: Segment<Uint8Array>[] = [];
  custom: [name: string, content: Uint8Array][] = [];
}

const HEADER = "0,97,115,109,1,0,0,0";
const KINDS = ["function", "table", "memory", "global"] as const;
const FUNCTION_TYPE = 0x60;
const END = 0x0b;

export function signatureOf(parameters: ValueType[], results: ValueType[]): Signature {
  return { parameters, results, key: `${parameters}:${results}` };
}

function signature(reader: Reader): Signature {
  if (reader.byte() !== FUNCTION_TYPE) throw new UnsupportedFeature("garbage collection");
  const types = (): ValueType[] => reader.list(() => reader.type());
  return signatureOf(types(), types());
}

function limits(reader: Reader): Limits {
  const flags = reader.byte();
  if (flags > 1) throw new UnsupportedFeature(flags & 2 ? "threads" : "64-bit addresses");
  return { initial: reader.unsigned(), maximum: flags ? reader.unsigned() : undefined };
}

const table = (reader: Reader): TableType => ({ type: reader.type(), ...limits(reader) });
const global = (reader: Reader): GlobalType => ({ type: reader.type(), isMutable: reader.byte() === 1 });

function kind(reader: Reader): Import["kind"] {
  const found = KINDS[reader.byte()];
  if (!found) throw new UnsupportedFeature("exceptions");
  return found;
}

export function signatureAt({ signatures }: Parts, index: number): Signature {
  if (!signatures[index]) throw new CompileError(`the WebAssembly module has no type ${index}`);
  return signatures[index];
}

function imported(reader: Reader, parts: Parts): Import {
  const names = { module: reader.name(), name: reader.name() };
  switch (kind(reader)) {
    case "function":
      return { ...names, kind: "function", signature: signatureAt(parts, reader.unsigned()) };
    case "table":
      return { ...names, kind: "table", table: table(reader) };
    case "memory":
      return { ...names, kind: "memory", limits: limits(reader) };
    case "global":
      return { ...names, kind: "global", global: global(reader) };
  }
}

function functionAt(index: number): Constant {
  return ({ functions }) => functions[index];
}

function simpleConstant(reader: Reader): Constant | undefined {
  const fixed = (value: unknown) => () => value;
  switch (reader.byte()) {
    case 0x23: {
      const index = reader.unsigned();
      return ({ globals }) => globals[index].value;
    }
    case 0x41:
      return fixed(reader.i32());
    case 0x42:
      return fixed(reader.i64());
    case 0x43:
      return fixed(reader.f32());
    case 0x44:
      return fixed(reader.f64());
    case 0xd0:
      reader.type();
      return fixed(null);
    case 0xd2:
      return functionAt(reader.unsigned());
    default:
      return undefined;
  }
}

function constant(reader: Reader): Constant {
  const value = simpleConstant(reader);
  if (!value || reader.byte() !== END) throw new UnsupportedFeature("extended constant expressions");
  return value;
}

/** The lowest bit of `flags` is for a segment that is not active, and the next for one with an index. */
function target(reader: Reader, flags: number): Segment<never>["target"] {
  return flags & 1 ? undefined : { index: flags & 2 ? reader.unsigned() : 0, offset: constant(reader) };
}

function elements(reader: Reader): Segment<Constant[]> {
  const flags = reader.unsigned();
  const place = target(reader, flags);
  // The kind of its items.
  if (flags & 3) reader.byte();
  const content = reader.list(() => (flags & 4 ? constant(reader) : functionAt(reader.unsigned())));
  return { content, target: place, isKept: (flags & 3) === 1 };
}

function data(reader: Reader): Segment<Uint8Array> {
  const flags = reader.unsigned();
  return { target: target(reader, flags), content: reader.bytes(), isKept: flags === 1 };
}

function body(section: Reader): Body {
  const reader = new Reader(section.bytes());
  const locals = reader.list(() => ({ count: reader.unsigned(), type: reader.type() }));
  return { locals, code: reader.rest() };
}

/** By the section's number. */
const SECTIONS: ((reader: Reader, parts: Parts) => unknown)[] = [
  (reader, parts) => parts.custom.push([reader.name(), reader.rest()]),
  (reader, parts) => reader.list(() => parts.signatures.push(signature(reader))),
  (reader, parts) => {
    parts.imports = reader.list(() => imported(reader, parts));
    parts.functions = parts.imports.flatMap((each) => (each.kind === "function" ? [each.signature] : []));
  },
  (reader, parts) => reader.list(() => parts.functions.push(signatureAt(parts, reader.unsigned()))),
  (reader, parts) => reader.list(() => parts.tables.push(table(reader))),
  (reader, parts) => reader.list(() => parts.memories.push(limits(reader))),
  (reader, parts) => reader.list(() => parts.globals.push({ ...global(reader), initial: constant(reader) })),
  (reader, parts) =>
    reader.list(() =>
      parts.exports.push({ name: reader.name(), kind: kind(reader), index: reader.unsigned() }),
    ),
  (reader, parts) => {
    parts.start = reader.unsigned();
  },
  (reader, parts) => reader.list(() => parts.elements.push(elements(reader))),
  (reader, parts) => reader.list(() => parts.bodies.push(body(reader))),
  (reader, parts) => reader.list(() => parts.data.push(data(reader))),
  // The number of data segments.
  (reader) => reader.unsigned(),
  () => {
    throw new UnsupportedFeature("exceptions");
  },
];

export function decode(bytes: Uint8Array): Parts {
  const reader = new Reader(bytes);
  if (bytes.length < 8 || reader.bytes(8).join() !== HEADER) {
    throw new CompileError("expected magic word 00 61 73 6d and version 1");
  }
  const parts = new Parts();
  while (!reader.isAtEnd) {
    const id = reader.byte();
    if (!SECTIONS[id]) throw new CompileError(`unknown section code ${id}`);
    SECTIONS[id](new Reader(reader.bytes()), parts);
  }
  const count = (wanted: string): number => parts.imports.filter(({ kind }) => kind === wanted).length;
  if (parts.memories.length + count("memory") > 1) throw new UnsupportedFeature("several memories");
  if (parts.bodies.length + count("function") !== parts.functions.length) {
    throw new CompileError("the WebAssembly module's functions and their bodies differ in number");
  }
  return parts;
}
