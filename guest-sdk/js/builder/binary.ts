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

export function leb128(value: number): Buffer {
  const rest = value >>> 7;
  return rest === 0 ? bytes(value) : bytes((value & 0x7f) | 0x80, leb128(rest));
}

/** For a value that is not negative. */
export function signedLeb128(value: number): Buffer {
  return value < 0x40 ? bytes(value) : bytes((value & 0x7f) | 0x80, signedLeb128(value >>> 7));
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

export class Reader {
  readonly #content: Buffer;
  #at = 0;

  constructor(content: Buffer) {
    this.#content = content;
  }

  get isAtEnd(): boolean {
    return this.#at >= this.#content.length;
  }

  unsigned(): number {
    let value = 0;
    for (let shift = 0, more = true; more; shift += 7) {
      value += (this.#content[this.#at] & 0x7f) * 2 ** shift;
      more = this.#content[this.#at++] >= 0x80;
    }
    return value;
  }

  bytes(length: number): Buffer {
    this.#at += length;
    return this.#content.subarray(this.#at - length, this.#at);
  }
}

/** Takes a component or a module. */
export function sectionsOf(binary: Buffer): Section[] {
  const reader = new Reader(binary.subarray(COMPONENT_HEADER.length));
  const sections = [];
  while (!reader.isAtEnd) sections.push({ id: reader.unsigned(), body: reader.bytes(reader.unsigned()) });
  return sections;
}

export function componentOf(sections: Section[]): Buffer {
  return bytes(COMPONENT_HEADER, ...sections.map(({ id, body }) => section(id, body)));
}
