// `process.emitWarning`, for the modules that `process` itself is made of.

import { writeLog } from "../../runtime/index.ts";
import { invalidType, requireString } from "./errors.ts";
import { nextTick } from "./ticks.ts";

type Warning = Error & { code?: string; detail?: string };
type Details = { type?: string; code?: string; detail?: unknown };

interface Audience {
  noDeprecation?: boolean;
  throwDeprecation?: boolean;
  emit(event: string, warning: Warning): unknown;
}

let audience: Audience | undefined;

export function sendWarningsTo(process: Audience): void {
  audience = process;
}

function warningOf(message: string | Error, { type, code, detail }: Details): Warning {
  if (type !== undefined) requireString("type", type);
  if (code !== undefined) requireString("code", code);
  if (message instanceof Error) return message;
  if (typeof message !== "string")
    throw invalidType("warning", "of type string or an instance of Error", message);
  const warning: Warning = Object.assign(new Error(message), { name: type || "Warning" });
  if (code !== undefined) warning.code = code;
  if (typeof detail === "string") warning.detail = detail;
  return warning;
}

/** A function in the place of `kind` or `code` only says where Node's trace should begin. */
export function emitWarning(message: string | Error, kind?: string | Details, code?: string): void {
  const isDetails = typeof kind === "object" && kind !== null && !Array.isArray(kind);
  const [type, givenCode] = [kind, code].map((each) => (typeof each === "function" ? undefined : each));
  const warning = warningOf(message, isDetails ? kind : ({ type, code: givenCode } as Details));
  const isDeprecation = warning.name === "DeprecationWarning";
  if (isDeprecation && audience?.noDeprecation) return;
  nextTick(() => {
    if (isDeprecation && audience?.throwDeprecation) throw warning;
    const label = warning.code ? `[${warning.code}] ` : "";
    const detail = warning.detail ? `\n${warning.detail}` : "";
    writeLog("warning", `${label}${warning.name}: ${warning.message}${detail}`);
    audience?.emit("warning", warning);
  });
}
