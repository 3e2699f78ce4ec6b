// The little of WebAssembly's binary format that the builder reads and writes.

/** A byte, or bytes that are already encoded. */
type Part = number | Uint8Array;

export interface Section {
  id: number;
  body: Buffer;
}

export const MODULE_HEADER: Buffer = Buffer.from("0061736d01000000", "hex");
export const COMPONENT_HEADER: Buffer = Buffer.from("0061736d0d000100", "hex");

export function bytes(...parts: Part[]): Buffer {
  return Buffer.concat(parts.map((part) => (typeof part === "number" ? Buffer.of(part) : part)));
}

function leb128(value: number): Buffer {
  const rest = value >>> 7;
  return rest === 0 ? bytes(value) : bytes((value & 0x7f) | 0x80, leb128(rest));
}

export function vector(items: Part[]): Buffer {
  return bytes(leb128(items.length), ...items);
}

export function name(text: string): Buffer {
  return bytes(leb128(Buffer.byteLength(text)), Buffer.from(text));
}

export function section(id: number, body: Uint8Array): Buffer {
  return bytes(id, leb128(body.length), body);
}

export function customSection(title: string, content: Uint8Array): Buffer {
  return section(0, bytes(name(title), content));
}

export function sectionsOf(component: Buffer): Section[] {
  const sections = [];
  for (let at = COMPONENT_HEADER.length; at < component.length; ) {
    const id = component[at++];
    let size = 0;
    for (let shift = 0, more = true; more; shift += 7) {
      size += (component[at] & 0x7f) * 2 ** shift;
      more = component[at++] >= 0x80;
    }
    sections.push({ id, body: component.subarray(at, at + size) });
    at += size;
  }
  return sections;
}

export function componentOf(sections: Section[]): Buffer {
  return bytes(COMPONENT_HEADER, ...sections.map(({ id, body }) => section(id, body)));
}
