// Finds and reads the files of modules. Each read passes the host's checks, like any other.

import * as files from "carrel:extension/files@1.0.0";
import { call, HostError } from "../runtime/index.ts";
import { absent, unsupported } from "../runtime/unsupported.ts";
import { bundled } from "./bundled.ts";
import { EMBEDDED, embeddedFolder } from "./place.ts";

/** What Pi's loader tries after a path, in order. */
const ENDINGS = ["", ".js", ".mjs", ".cjs", ".ts", ".json", "/index.js", "/index.ts"];

function moduleError(make: typeof absent, specifier: string, reason: string): Error {
  return Object.assign(make(`Cannot find module '${specifier}': it`, reason), { code: "MODULE_NOT_FOUND" });
}

/** Libraries look for optional packages in this way, and Node would not find this one either. */
export function notFound(specifier: string, reason: string): never {
  throw moduleError(absent, specifier, reason);
}

/** Node might have found it. */
export function notBundled(specifier: string, reason: string): never {
  throw moduleError(unsupported, specifier, reason);
}

/** The host always has the embedded files here, wherever else it shows them. */
export function readEmbedded(path: string, start = 0, length?: number): Uint8Array {
  return call(files.read, `${EMBEDDED}/${path}`, BigInt(start), length === undefined ? null : BigInt(length));
}

export function readText(path: string): string {
  return new TextDecoder().decode(call(files.read, path, 0n, null));
}

export function pathOf(location: string): string {
  if (!location.startsWith("file:")) return location;
  return decodeURIComponent(location.replace(/^file:(\/\/[^/]*)?|[?#].*/g, ""));
}

/** The path below the embedded folder, or nothing for one that is elsewhere. */
export function embeddedPath(path: string): string | undefined {
  const folder = `${embeddedFolder()}/`;
  return path.startsWith(folder) ? path.slice(folder.length) : undefined;
}

function normalize(path: string): string {
  const parts: string[] = [];
  for (const part of path.split("/")) {
    if (part === "..") parts.pop();
    else if (part !== "" && part !== ".") parts.push(part);
  }
  return `/${parts.join("/")}`;
}

/** Where a path leads from the file `parent`. */
export function joined(path: string, parent: string): string {
  const whole = normalize(path.startsWith("/") ? path : parent.replace(/[^/]*$/, () => path));
  return path.endsWith("/") && whole !== "/" ? `${whole}/` : whole;
}

function isModule(path: string): boolean {
  const own = embeddedPath(path);
  if (own && (bundled("imports", own) || bundled("requires", own))) return true;
  try {
    return call(files.stat, path, true).kind === "file";
  } catch (error) {
    if (error instanceof HostError && ["ENOENT", "ENOTDIR"].includes(error.code)) return false;
    throw error;
  }
}

function withEnding(path: string): string | undefined {
  return ENDINGS.map((ending) => path + ending).find(isModule);
}

/** The file that `specifier` means in the file `parent`. It must not be a built-in module. */
export function resolveFile(specifier: string, parent: string): string {
  const given = pathOf(specifier);
  if (/^(\/|\.\.?(\/|$))/.test(given)) {
    const path = normalize(joined(given, parent));
    const unless = embeddedPath(path) === undefined ? "" : ", or was left out when the extension was built";
    return withEnding(path) ?? notFound(specifier, `does not exist${unless}`);
  }
  if (embeddedPath(parent) !== undefined) {
    const known = bundled("paths", specifier);
    if (known === "") notFound(specifier, "was not installed when the extension was built");
    if (known) return `${embeddedFolder()}/${known}`;
    // A file that is named in full, in a package whose files were embedded.
    const inPackage = normalize(`${embeddedFolder()}/node_modules/${specifier}`);
    if (isModule(inPackage)) return inPackage;
  }
  return notBundled(specifier, "was not bundled; name it in a plain import, require or require.resolve");
}

/** Fails for a file that the engine cannot run as it is. */
export function requireRunnable(path: string): void {
  if (path.endsWith(".node")) throw unsupported(path, "is a native addon, which cannot run in the sandbox");
  if (/\.([cm]?ts|[jt]sx)$/.test(path)) {
    notBundled(path, "must be compiled, which only a build can do; name it in a plain import or require");
  }
}
