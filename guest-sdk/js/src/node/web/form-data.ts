import { tag } from "../support/globals.ts";
import { randomUUID } from "../support/random.ts";
import { Blob, File } from "./blob.ts";

type Value = string | File;

function toValue(value: unknown, filename?: string): Value {
  if (!(value instanceof Blob)) return String(value);
  if (value instanceof File && filename === undefined) return value;
  return new File([value], filename ?? "blob", { type: value.type });
}

export class FormData {
  #fields: [string, Value][] = [];

  append(name: string, value: unknown, filename?: string): void {
    this.#fields.push([String(name), toValue(value, filename)]);
  }

  set(name: string, value: unknown, filename?: string): void {
    const index = this.#fields.findIndex(([key]) => key === name);
    this.delete(name);
    this.#fields.splice(index < 0 ? this.#fields.length : index, 0, [String(name), toValue(value, filename)]);
  }

  delete(name: string): void {
    this.#fields = this.#fields.filter(([key]) => key !== name);
  }

  get(name: string): Value | null {
    return this.getAll(name)[0] ?? null;
  }

  getAll(name: string): Value[] {
    return this.#fields.filter(([key]) => key === name).map(([, value]) => value);
  }

  has(name: string): boolean {
    return this.get(name) !== null;
  }

  forEach(visit: (value: Value, name: string, form: FormData) => void): void {
    for (const [name, value] of this) visit(value, name, this);
  }

  entries(): IteratorObject<[string, Value]> {
    return this.#fields.values().map(([name, value]) => [name, value]);
  }

  keys(): IteratorObject<string> {
    return this.entries().map(([name]) => name);
  }

  values(): IteratorObject<Value> {
    return this.entries().map(([, value]) => value);
  }

  [Symbol.iterator](): IteratorObject<[string, Value]> {
    return this.entries();
  }
}

const withCrlf = (text: string): string => text.replace(/\r\n?|\n/g, "\r\n");
const quote = (text: string): string => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;

/** The form as `multipart/form-data`. */
export function encodeForm(form: FormData): Blob {
  const boundary = `----formdata-${randomUUID()}`;
  const parts = [...form].flatMap(([name, value]) => {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quote(withCrlf(name))}`;
    if (typeof value === "string") return [`${head}\r\n\r\n${withCrlf(value)}\r\n`];
    const type = value.type || "application/octet-stream";
    return [`${head}; filename=${quote(value.name)}\r\nContent-Type: ${type}\r\n\r\n`, value, "\r\n"];
  });
  return new Blob([...parts, `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` });
}

tag({ FormData });
