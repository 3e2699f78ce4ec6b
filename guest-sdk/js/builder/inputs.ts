import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { relative, sep } from "node:path";
import { BuildError } from "./errors.ts";

/** One thing that a build depends on. The build is still good while all are as they were. */
export type Input = { path: string } & (
  | { kind: "file"; sha256: string }
  | { kind: "folder"; names: string[] }
  | { kind: "exists"; exists: boolean }
);

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** Names that are never the author's source. host/cli applies the same rule to a recorded folder. */
function isListed(name: string): boolean {
  return !name.startsWith(".") && !name.endsWith(".wasm") && !name.endsWith("~") && name !== "node_modules";
}

/** The only way that a build reads the author's files. It keeps to the package, and remembers. */
export class Inputs {
  readonly root: string;
  readonly #packages: Set<string>;
  readonly #seen = new Map<string, Input>();

  /** `root` is the package's folder, with links resolved. */
  constructor(root: string) {
    this.root = root;
    this.#packages = new Set([root]);
  }

  /** Lets the build read a dependency. */
  admit(folder: string): void {
    this.#packages.add(realpathSync(folder));
  }

  /** The folder of the innermost package that holds `path`. */
  packageOf(path: string): string | undefined {
    const holders = [...this.#packages].filter((folder) => isWithin(folder, path));
    return holders.sort((left, right) => right.length - left.length)[0];
  }

  name(path: string): string {
    return relative(this.root, path) || ".";
  }

  #confine(path: string): void {
    if (this.packageOf(realpathSync(path))) return;
    throw new BuildError(
      `${this.name(path)} is outside the extension's package (${this.root}) and its dependencies; ` +
        "build the folder that holds both, or move the file",
    );
  }

  #record(input: Input): void {
    this.#seen.set(`${input.kind}:${input.path}`, input);
  }

  read(path: string): Buffer {
    this.#confine(path);
    if (!statSync(path).isFile()) throw new BuildError(`${this.name(path)} is not a regular file`);
    const content = readFileSync(path);
    this.#record({ kind: "file", path: this.name(path), sha256: sha256(content) });
    return content;
  }

  /** Windows editors save UTF-16, and put a byte order mark before UTF-8. Decoding drops the mark. */
  readText(path: string): string {
    const content = this.read(path);
    const encoding = { fffe: "utf-16le", feff: "utf-16be" }[content.toString("hex", 0, 2)];
    return new TextDecoder(encoding).decode(content);
  }

  list(folder: string): string[] {
    this.#confine(folder);
    const names = readdirSync(folder).filter(isListed).sort();
    this.#record({ kind: "folder", path: this.name(folder), names });
    return names;
  }

  exists(path: string): boolean {
    const exists = existsSync(path);
    this.#record({ kind: "exists", path: this.name(path), exists });
    return exists;
  }

  all(): Input[] {
    return [...this.#seen.keys()].sort().map((key) => this.#seen.get(key) as Input);
  }
}
