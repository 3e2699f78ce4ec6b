import { decodeLatin1, decodeUtf8, encodeLatin1 } from "../support/bytes.ts";
import { tag } from "../support/globals.ts";
import { randomUUID } from "../support/random.ts";
import { Blob, File } from "./blob.ts";

type Value = string | File;

function toValue(value: unknown, filename?: string): Value {
  if (!(value instanceof Blob) && filename !== undefined)
    throw new TypeError("Only a Blob can have a file name");
  if (!(value instanceof Blob)) return `${value}`.toWellFormed();
  if (value instanceof File && filename === undefined) return value;
  return new File([value], filename ?? "blob", {
    type: value.type,
    lastModified: (value as File).lastModified,
  });
}

export class FormData {
  #fields: [string, Value][] = [];

  append(name: string, value: unknown, filename?: string): void {
    this.#fields.push([String(name), toValue(value, filename)]);
  }

  set(name: string, value: unknown, filename?: string): void {
    const index = this.#fields.findIndex(([key]) => key === `${name}`);
    this.delete(name);
    this.#fields.splice(index < 0 ? this.#fields.length : index, 0, [String(name), toValue(value, filename)]);
  }

  delete(name: string): void {
    this.#fields = this.#fields.filter(([key]) => key !== `${name}`);
  }

  get(name: string): Value | null {
    return this.getAll(name)[0] ?? null;
  }

  getAll(name: string): Value[] {
    return this.#fields.filter(([key]) => key === `${name}`).map(([, value]) => value);
  }

  has(name: string): boolean {
    return this.get(name) !== null;
  }

  forEach(visit: (value: Value, name: string, form: FormData) => void, self?: unknown): void {
    for (const [name, value] of this) visit.call(self, value, name, this);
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

function parameterOf(head: string, name: string): string | undefined {
  const found = new RegExp(`^content-disposition:.*?; *${name}=(?:"([^"]*)"|([^;\\s]*))`, "im").exec(head);
  return (found?.[1] ?? found?.[2])?.replace(/%(0a|0d|22)/gi, decodeURIComponent);
}

/** The reverse. `type` is the header that has the boundary. */
export function decodeForm(bytes: Uint8Array, type: string): FormData {
  const malformed = new TypeError("Failed to parse body as FormData.");
  const boundary = /; *boundary="?([^";]+)/i.exec(type)?.[1];
  const [, ...parts] = `\r\n${decodeLatin1(bytes)}`.split(`\r\n--${boundary}`);
  if (!boundary || !parts.pop()?.startsWith("--")) throw malformed;
  const form = new FormData();
  for (const part of parts) {
    const gap = part.indexOf("\r\n\r\n");
    const head = decodeUtf8(encodeLatin1(part.slice(0, gap)));
    const content = encodeLatin1(part.slice(gap + "\r\n\r\n".length));
    const [name, filename] = [parameterOf(head, "name"), parameterOf(head, "filename")];
    if (gap < 0 || name === undefined) throw malformed;
    const options = { type: /^content-type: *(.*)/im.exec(head)?.[1] ?? "text/plain" };
    form.append(name, filename === undefined ? decodeUtf8(content) : new File([content], filename, options));
  }
  return form;
}

tag({ FormData });
