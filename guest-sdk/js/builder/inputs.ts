import { createHash } from "node:crypto";
import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { BuildError } from "./errors.ts";

/** One thing that a build depends on. The build is still good while all are as they were. */
export type Input = { path: string } & (
  | { kind: "file"; sha256: string; unpinned?: true; added?: true }
  | { kind: "folder"; names: string[] }
  | { kind: "exists"; exists: boolean }
);

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** How a WebAssembly module begins. A component, such as a build of the extension itself, differs. */
const MODULE = "0061736d01000000";

/** Whether it may be the author's source. host/build applies the same rule to a recorded folder. */
function isListed(folder: string, name: string): boolean {
  if (name.startsWith(".") || name.endsWith("~") || name === "node_modules") return false;
  const path = join(folder, name);
  return (
    !name.endsWith(".wasm") ||
    (lstatSync(path).isFile() && readFileSync(path).toString("hex", 0, 8) === MODULE)
  );
}

/** The only way that a build reads the author's files. It keeps to the package, and remembers. */
export class Inputs {
  readonly root: string;
  readonly #packages: Set<string>;
  readonly #seen = new Map<string, Input>();
  #isAdding = false;

  /** `root` is the package's folder, with links resolved. */
  constructor(root: string) {
    this.root = root;
    this.#packages = new Set([root]);
  }

  /**
   * Lets the build read the dependency `name` in the `node_modules` of `holder`. It may be a link,
   * as with pnpm, but a package's own link could as well lead to any folder of the user's.
   */
  admit(holder: string, name: string): void {
    const place = join(holder, "node_modules", name);
    const real = realpathSync(place);
    // The package did not bring what lies above it, such as a workspace's links to its members.
    const isInWorkspace = holder !== this.root && isWithin(holder, this.root) && isWithin(holder, real);
    const isInstalled = real === place || this.#isInstalledAbove(real);
    if (!this.packageOf(real) && !isInWorkspace && !isInstalled) {
      throw new BuildError(
        `${this.name(place)} is a link to ${real}, which is outside the extension's package; ` +
          "install a copy with `npm install --install-links`, or build a folder that holds both",
      );
    }
    this.#packages.add(real);
  }

  /** Whether `path` is in the `node_modules` of a folder above the package, where Node looks too. */
  #isInstalledAbove(path: string): boolean {
    const end = path.indexOf(`${sep}node_modules${sep}`);
    return end >= 0 && isWithin(path.slice(0, end) || sep, this.root);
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
    const real = realpathSync(path);
    if (this.packageOf(real)) return;
    const subject = real === path ? this.name(path) : `${this.name(path)} leads to ${real}, which`;
    throw new BuildError(
      `${subject} is outside the extension's package (${this.root}) and its dependencies; ` +
        "build the folder that holds both, or move the file",
    );
  }

  #record(input: Input): void {
    this.#seen.set(`${input.kind}:${input.path}`, input);
  }

  #content(path: string): Buffer {
    this.#confine(path);
    if (!statSync(path).isFile()) throw new BuildError(`${this.name(path)} is not a regular file`);
    return readFileSync(path);
  }

  read(path: string): Buffer {
    if (this.#isAdding) return this.readAdded(path);
    const content = this.#content(path);
    this.#record({ kind: "file", path: this.name(path), sha256: sha256(content) });
    return content;
  }

  /** As `read`, for a file that 0.1.0 did not read, and that its pins therefore do not cover. */
  readAdded(path: string): Buffer {
    const content = this.#content(path);
    const name = this.name(path);
    const seen = this.#seen.get(`file:${name}`);
    if (seen?.kind !== "file" || seen.unpinned) {
      this.#record({ kind: "file", path: name, sha256: sha256(content), added: true });
    }
    return content;
  }

  /** Every file that `work` is the first to read is read as by `readAdded`. */
  async adding<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#isAdding = true;
    try {
      return await work();
    } finally {
      this.#isAdding = false;
    }
  }

  /** Reads a file whose change calls for another build, but that does not go into the component. */
  consult(path: string): string {
    const content = this.#content(path);
    const name = this.name(path);
    if (!this.#seen.has(`file:${name}`)) {
      this.#record({ kind: "file", path: name, sha256: sha256(content), unpinned: true });
    }
    return new TextDecoder().decode(content);
  }

  /** Windows editors save UTF-16, and put a byte order mark before UTF-8. Decoding drops the mark. */
  readText(path: string): string {
    const content = this.read(path);
    const encoding = { fffe: "utf-16le", feff: "utf-16be" }[content.toString("hex", 0, 2)];
    return new TextDecoder(encoding).decode(content);
  }

  list(folder: string): string[] {
    this.#confine(folder);
    const names = readdirSync(folder)
      .filter((name) => isListed(folder, name))
      .sort();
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
