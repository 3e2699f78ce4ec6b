// What lasts as long as the process. It is on `globalThis`, because Pi evaluates an extension's
// modules again on each reload.

import { existsSync, readFileSync } from "node:fs";
import { getPackageDir, parseArgs } from "@earendil-works/pi-coding-agent";
import { Host, type HostOptions } from "../host.ts";
import type { Catalogue } from "./catalogue.ts";
import type { Link } from "./link.ts";

interface Shared {
  host: Host;
  catalogues: WeakMap<Host, Catalogue>;
  /** Those that the extension made. */
  links: Set<Link>;
  /** Set once Pi draws on the terminal, where printing would spoil it. */
  isDrawing?: boolean;
  stopCleaning?: () => void;
}

/** The number changes when objects of one version of this package no longer suit the next. */
const KEY = Symbol.for("carrel.pi.3");
/** The program and the configuration: as the variables say, or else as `carrel setup pi` found them. */
export const installed: Pick<HostOptions, "binary" | "config"> = whereInstalled();

const globals = globalThis as { [KEY]?: Shared };

globals[KEY] ??= {
  host: new Host({ ...installed, onDiagnostic, pi: getPackageDir() }),
  catalogues: new WeakMap(),
  links: new Set(),
};

export const shared: Shared = globals[KEY];

function whereInstalled(): Pick<HostOptions, "binary" | "config"> {
  const file = new URL("../../installed.json", import.meta.url);
  const { binary, config } = existsSync(file)
    ? JSON.parse(readFileSync(file, "utf8"))
    : ({} as Record<string, never>);
  const { CARREL_BIN, CARREL_CONFIG } = process.env;
  return {
    binary: CARREL_BIN || (binary && existsSync(binary) ? binary : undefined),
    config: CARREL_CONFIG ? undefined : (config ?? undefined),
  };
}

/** What the server and its builders print. In the terminal it is shown as a warning. */
function onDiagnostic(text: string): void {
  print(text);
  if (shared.isDrawing && text.trim()) for (const link of shared.links) link.reports.warn(text.trim());
}

/** Whether this process is Pi's own command, and not a program that embeds Pi. */
export function isPiCommand(): boolean {
  return process.title === "pi";
}

/** The values that Pi will give to flags once every extension has loaded. */
export function commandLineFlags(): Record<string, boolean | string> | undefined {
  return isPiCommand() ? Object.fromEntries(parseArgs(process.argv.slice(2)).unknownFlags) : undefined;
}

export function print(text: string): void {
  if (!shared.isDrawing) process.stderr.write(text);
}
