// `path.win32`. Nothing here runs on Windows, but libraries use it to judge paths that come from there.

import portable from "path-browserify";
import { requireString } from "../support/errors.ts";
import { cwd } from "../support/machine.ts";

const DRIVE = /^[a-z]:/i;
/** `\\.\` and `\\?\` are devices by themselves. Any other server needs a share. */
const DEVICE = /^(?:[a-z]:|[\\/]{2}[^\\/]+[\\/]+[^\\/]+)/i;
const NAMESPACE = /^[\\/]{2}[.?](?=[\\/]+[^\\/])/;

const forward = (path: string): string => path.replaceAll("\\", "/");
const backward = (path: string): string => path.replaceAll("/", "\\");

interface Split {
  /** A drive or a share, tidied. */
  device: string;
  isAbsolute: boolean;
  /** With forward slashes. */
  rest: string;
}

function split(path: string): Split {
  const [found = ""] = NAMESPACE.exec(path) ?? DEVICE.exec(path) ?? [];
  const rest = forward(path.slice(found.length));
  const device = backward(found).replace(/(?<=[^\\])\\+/, "\\");
  return { device, isAbsolute: found.length > 2 || rest.startsWith("/"), rest };
}

/** Without dots, and without a separator at either end. */
function tidy(rest: string, isAbsolute: boolean): string {
  const path = portable.normalize(`${isAbsolute ? "/" : "./"}${rest}`).replace(/^\/|\/$/g, "");
  return path === "." ? "" : backward(path);
}

export function normalize(path: string): string {
  const { device, isAbsolute, rest } = split(requireString("path", path));
  const inner = tidy(rest, isAbsolute) || (isAbsolute ? "" : ".");
  const tail = inner && rest.endsWith("/") ? `${inner}\\` : inner;
  // A relative path must not come to look like one on a drive.
  const guard = !device && !isAbsolute && (DRIVE.test(tail) || /:([\\/]|$)/.test(path)) ? ".\\" : "";
  return guard + device + (isAbsolute ? "\\" : "") + tail;
}

export function join(...paths: string[]): string {
  const parts = paths.filter((path) => requireString("path", path) !== "");
  const joined = parts.join("\\");
  // Only the first part can begin a share's name.
  return normalize(/^[\\/]{2}[^\\/]/.test(parts[0] ?? "") ? joined : joined.replace(/^[\\/]+/, "\\"));
}

export function resolve(...paths: string[]): string {
  let device = "";
  let isAbsolute = false;
  let rest = "";
  for (let index = paths.length - 1; index >= -1 && !(isAbsolute && device); index--) {
    const part = split(index < 0 ? cwd() : requireString(`paths[${index}]`, paths[index]));
    if (device && part.device && part.device.toLowerCase() !== device.toLowerCase()) continue;
    device ||= part.device;
    if (isAbsolute) continue;
    rest = `${part.rest}/${rest}`;
    isAbsolute = part.isAbsolute;
  }
  return `${device}\\${tidy(rest, true)}`;
}

export function relative(from: string, to: string): string {
  const paths = [resolve(requireString("from", from)), resolve(requireString("to", to))];
  const [start, end] = paths.map((path) => path.split("\\").filter(Boolean));
  let shared = 0;
  while (shared < start.length && start[shared].toLowerCase() === end[shared]?.toLowerCase()) shared++;
  if (shared === 0 && paths.some((path) => DEVICE.test(path))) return paths[1];
  return [...start.slice(shared).fill(".."), ...end.slice(shared)].join("\\");
}

export function isAbsolute(path: string): boolean {
  return /^([a-z]:)?[\\/]/i.test(requireString("path", path));
}

const withoutDrive = (path: string): string => forward(requireString("path", path).replace(DRIVE, ""));

export function basename(path: string, suffix?: string): string {
  return portable.basename(
    withoutDrive(path),
    suffix === undefined ? suffix : requireString("suffix", suffix),
  );
}

export function extname(path: string): string {
  return portable.extname(withoutDrive(path));
}

export function parse(path: string): ReturnType<typeof portable.parse> {
  const device = DEVICE.exec(requireString("path", path))?.[0] ?? "";
  const root = path.slice(0, device.length + Number(/[\\/]/.test(path.charAt(device.length))));
  const rest = forward(path.slice(root.length)).replace(/\/+$/, "");
  const last = rest.lastIndexOf("/");
  const { base, ext, name } = portable.parse(rest.slice(last + 1));
  return { root, dir: path.slice(0, root.length + Math.max(last, 0)), base, ext, name };
}

export function dirname(path: string): string {
  return parse(path).dir || ".";
}

export function toNamespacedPath(path: string): string {
  if (typeof path !== "string" || path === "") return path;
  const resolved = resolve(path);
  if (/^\\\\[^?.]/.test(resolved)) return `\\\\?\\UNC\\${resolved.slice(2)}`;
  return DRIVE.test(resolved) ? `\\\\?\\${resolved}` : resolved.length > 2 ? resolved : path;
}
