// Gives errors V8's `stack`, with the author's files and lines in place of the bundle's.
//
// The engine notes the frames when an error is made. They are put in the author's terms only when
// someone reads them, which is cheaper, and works for an error that says that the stack is full.

import * as log from "carrel:extension/log@1.0.0";
import { call } from "./imports.ts";

/** Node shows ten frames. Some of ours are the SDK's, and are dropped. */
const FRAME_LIMIT = 30;
/** Often enough that a time-out has a fresh position, and too seldom to cost anything. */
const POSITION_EVERY_MS = 100;
const FRAME = /^ {4}at (?:(.*?) \()?(\/.*):(\d+):(\d+)\)?$/;

const nativeStack = Object.getOwnPropertyDescriptor(Error.prototype, "stack")?.get as (
  this: object,
) => unknown;
const nativeCapture = Error.captureStackTrace;
const clock = Date.now;
let locate: (file: string, line: number, column: number) => string | undefined = () => undefined;
let lastPosition = 0;

/** Each frame that is the author's, after a line break. */
function authorsFrames(frames: string): string {
  let text = "";
  for (const frame of frames.split("\n")) {
    const [, name, file, line, column] = FRAME.exec(frame) ?? [];
    const place = file && locate(file, Number(line), Number(column));
    if (place) text += name && name !== "<anonymous>" ? `\n    at ${name} (${place})` : `\n    at ${place}`;
  }
  return text;
}

/** What the extension's own `prepareStackTrace` made is left as it is. */
function stackFrom(error: object, native: unknown): unknown {
  if (typeof native !== "string" || !(native === "" || native.startsWith("    at "))) return native;
  return Error.prototype.toString.call(error) + authorsFrames(native);
}

function setStack(this: object, value: unknown): void {
  Reflect.defineProperty(this, "stack", { value, writable: true, configurable: true });
}

function getStack(this: object): unknown {
  const stack = stackFrom(this, nativeStack.call(this));
  if (stack !== undefined) setStack.call(this, stack);
  return stack;
}

function captureStackTrace(target: { stack?: unknown }, above?: (...args: never[]) => unknown): void {
  nativeCapture(target, typeof above === "function" ? above : captureStackTrace);
  setStack.call(target, stackFrom(target, target.stack));
}

/** Unlike the engine's own text, call sites have a line for a loop that calls nothing. */
function framesOf(_: unknown, sites: NodeJS.CallSite[]): string {
  const frames = sites.map(
    (site) =>
      `    at ${site.getFunctionName() ?? ""} (${site.getFileName()}:${site.getLineNumber()}:${site.getColumnNumber()})`,
  );
  return frames.join("\n");
}

/** Tells the host where the code is, since it cannot ask once it has stopped a loop. */
export function onBusy(): void {
  const time = clock();
  if (Math.abs(time - lastPosition) < POSITION_EVERY_MS) return;
  lastPosition = time;
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Object.assign(Error, { prepareStackTrace: framesOf, stackTraceLimit: FRAME_LIMIT });
    const frames = nativeStack.call(new Error());
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
    const trace = typeof frames === "string" ? authorsFrames(frames) : "";
    if (trace) call(log.reportPosition, trace.slice(1));
  } catch {
    // The epoch has ended, and nobody waits for a report.
  }
}

/** Libraries such as express's `depd` expect all of V8's methods. These answer as for a strict function. */
function completeCallSites(): void {
  const { prepareStackTrace } = Error;
  Error.prepareStackTrace = (_, sites) => sites;
  const [site] = nativeStack.call(new Error()) as NodeJS.CallSite[];
  Error.prepareStackTrace = prepareStackTrace;
  Object.assign(Object.getPrototypeOf(site), {
    getThis: () => undefined,
    getTypeName: () => null,
    getMethodName: () => null,
    getEvalOrigin: () => undefined,
    getScriptNameOrSourceURL: site.getFileName,
    isToplevel: () => true,
    isEval: () => false,
    isAsync: () => false,
    toString(this: NodeJS.CallSite): string {
      return framesOf(undefined, [this]).slice("    at ".length).trimStart();
    },
  });
}

/** `locator` gives a place in the author's terms, or nothing if it is not the author's. */
export function installTraces(locator: typeof locate): void {
  locate = locator;
  Error.stackTraceLimit = FRAME_LIMIT;
  completeCallSites();
  Error.captureStackTrace = captureStackTrace as typeof nativeCapture;
  Object.defineProperty(Error.prototype, "stack", { get: getStack, set: setStack });
}
