// The imports of wit/ as componentize-qjs presents them. A refusal is thrown as an `Error` whose
// `payload` is a `Refusal`. An argument of the wrong type traps, so convert values from an
// extension first.

declare module "carrel:extension/types@1.0.0" {
  export type Context = { readonly resource: "context" };
  export type Json = string;
  export type Origin = { call: number; ticket: number };
  export type Refusal =
    | { tag: "stale"; val: { held: bigint; current: bigint; endedBy: string } }
    | { tag: "denied"; val: { capability: string; grant: string; message: string } }
    | { tag: "limit"; val: { name: string; message: string } }
    | { tag: "invalid" | "unsupported" | "busy"; val: string }
    | { tag: "cancelled" }
    | { tag: "failed"; val: { code: string; message: string } };
}

declare module "carrel:extension/registry@1.0.0" {
  import type { Context, Json } from "carrel:extension/types@1.0.0";
  export type Interest = "content" | "timing";
  export type Tool = { name: string; label: string; description: string; parameters: Json; options: Json };
  export type Command = { name: string; description: string; options: Json };
  export type FlagKind = "boolean" | "text";
  export type FlagValue = { tag: "boolean"; val: boolean } | { tag: "text"; val: string };
  export type Flag = { name: string; description: string; kind: FlagKind; defaultValue: FlagValue | null };
  export function subscribe(ctx: Context, event: string, handler: number, interest: Interest): void;
  export function unsubscribe(ctx: Context, handler: number): void;
  export function registerTool(ctx: Context, tool: Tool): void;
  export function registerCommand(ctx: Context, command: Command): void;
  export function registerShortcut(ctx: Context, key: string, description: string): void;
  export function registerFlag(ctx: Context, flag: Flag): void;
  export function getFlag(ctx: Context, name: string): FlagValue | null;
}

declare module "carrel:extension/calls@1.0.0" {
  import type { Context, Json, Origin } from "carrel:extension/types@1.0.0";
  export type Wake = "aborted" | "woken";
  export function isAborted(ctx: Context, call: number): boolean;
  export function park(ctx: Context, origin: Origin): Promise<Wake>;
  export function cancel(ctx: Context, ticket: number): void;
  export function reportProgress(ctx: Context, call: number, partial: Json): void;
}

declare module "carrel:extension/session@1.0.0" {
  import type { Context, Json, Origin } from "carrel:extension/types@1.0.0";
  export type Info = {
    id: string;
    cwd: string;
    file: string | null;
    mode: string;
    hasUi: boolean;
    projectTrusted: boolean;
    epoch: bigint;
  };
  export function getInfo(ctx: Context): Info;
  export function isIdle(ctx: Context): boolean;
  export function waitForIdle(ctx: Context, origin: Origin): Promise<void>;
  export function hasPendingMessages(ctx: Context): boolean;
  export function getContextUsage(ctx: Context): Json | null;
  export function getSessionName(ctx: Context): string | null;
  export function setSessionName(ctx: Context, name: string): void;
}

declare module "carrel:extension/history@1.0.0" {
  import type { Context, Json } from "carrel:extension/types@1.0.0";
  export type Selection = "all" | "branch";
  export function getEntries(ctx: Context, selection: Selection): Json;
  export function getEntry(ctx: Context, id: string): Json | null;
  export function getLeafId(ctx: Context): string | null;
  export function getHeader(ctx: Context): Json;
  export function getSystemPrompt(ctx: Context): string;
  export function getSystemPromptOptions(ctx: Context): Json;
  export function renderSystemPrompt(ctx: Context, options: Json): string | null;
  export function appendEntry(ctx: Context, customType: string, data: Json | null): void;
  export function appendUsage(ctx: Context, usage: Json): void;
  export function setLabel(ctx: Context, entryId: string, label: string | null): void;
}

declare module "carrel:extension/control@1.0.0" {
  import type { Context, Json, Origin } from "carrel:extension/types@1.0.0";
  export type Outcome = { tag: "done"; val: Context | null } | { tag: "vetoed" } | { tag: "queued" };
  export type Position = "before" | "at";
  export function reload(ctx: Context, origin: Origin): Promise<Outcome>;
  export function newSession(ctx: Context, origin: Origin, parent: string | null): Promise<Outcome>;
  export function fork(
    ctx: Context,
    origin: Origin,
    entryId: string | null,
    position: Position,
  ): Promise<Outcome>;
  export function switchSession(ctx: Context, origin: Origin, target: string): Promise<Outcome>;
  export function compact(ctx: Context, origin: Origin, instructions: string | null): Promise<Json | null>;
  export function navigateTree(
    ctx: Context,
    origin: Origin,
    targetId: string,
    options: Json,
  ): Promise<boolean>;
  export function abort(ctx: Context): void;
  export function shutdown(ctx: Context): void;
}

declare module "carrel:extension/messages@1.0.0" {
  import type { Context, Json } from "carrel:extension/types@1.0.0";
  export function sendMessage(ctx: Context, call: number, message: Json, options: Json): void;
  export function sendUserMessage(ctx: Context, call: number, content: Json, options: Json): void;
}

declare module "carrel:extension/tools@1.0.0" {
  import type { Context, Json, Origin } from "carrel:extension/types@1.0.0";
  export function getActiveTools(ctx: Context): string[];
  export function getAllTools(ctx: Context): Json;
  export function getCommands(ctx: Context): Json;
  export function setActiveTools(ctx: Context, names: string[]): void;
  export function executeTool(ctx: Context, origin: Origin, name: string, args: Json): Promise<Json>;
}

declare module "carrel:extension/models@1.0.0" {
  import type { Context, Json, Origin } from "carrel:extension/types@1.0.0";
  export type Catalogue = "all" | "available" | "scoped";
  export type ModelRequest = { operation: string; provider: string; id: string; input: Json; options: Json };
  export function getModel(ctx: Context): Json | null;
  export function listModels(ctx: Context, catalogue: Catalogue): Json;
  export function getThinkingLevel(ctx: Context): string;
  export function setModel(ctx: Context, origin: Origin, provider: string, id: string): Promise<boolean>;
  export function setThinkingLevel(ctx: Context, level: string): void;
  export function callModel(ctx: Context, origin: Origin, request: ModelRequest): Promise<Json>;
}

declare module "carrel:extension/ui@1.0.0" {
  import type { Context, Json, Origin } from "carrel:extension/types@1.0.0";
  export type Severity = "info" | "warning" | "error";
  export function confirm(
    ctx: Context,
    origin: Origin,
    title: string,
    message: string,
    timeoutMs: number | null,
  ): Promise<boolean>;
  export function select(
    ctx: Context,
    origin: Origin,
    title: string,
    options: string[],
    timeoutMs: number | null,
  ): Promise<string | null>;
  export function input(
    ctx: Context,
    origin: Origin,
    title: string,
    placeholder: string | null,
    timeoutMs: number | null,
  ): Promise<string | null>;
  export function editor(
    ctx: Context,
    origin: Origin,
    title: string,
    prefill: string | null,
  ): Promise<string | null>;
  export function notify(ctx: Context, text: string, severity: Severity): void;
  export function setStatus(ctx: Context, key: string, text: string | null): void;
  export function setWidget(
    ctx: Context,
    key: string,
    lines: string[] | null,
    placement: string | null,
  ): void;
  export function setTitle(ctx: Context, title: string): void;
  export function setEditorText(ctx: Context, text: string): void;
  export function setHint(ctx: Context, name: string, value: Json): void;
}

declare module "carrel:extension/bus@1.0.0" {
  import type { Context, Json } from "carrel:extension/types@1.0.0";
  export function emit(ctx: Context, channel: string, data: Json): void;
  export function listen(ctx: Context, channel: string, handler: number): void;
}

declare module "carrel:extension/timers@1.0.0" {
  import type { Context, Origin } from "carrel:extension/types@1.0.0";
  export function sleep(ctx: Context, origin: Origin, milliseconds: number): Promise<void>;
}

declare module "carrel:extension/log@1.0.0" {
  import type { Context } from "carrel:extension/types@1.0.0";
  export type Level = "debug" | "info" | "warning" | "error";
  export function write(ctx: Context, level: Level, text: string): void;
  export function reportError(ctx: Context, message: string, trace: string | null): void;
  export function reportUnsupported(ctx: Context, message: string): void;
  export function reportIgnored(ctx: Context, message: string): void;
  export function reportPanic(ctx: Context, message: string): void;
}

declare module "carrel:extension/environment@1.0.0" {
  import type { Context } from "carrel:extension/types@1.0.0";
  export type Platform = { os: string; arch: string; home: string; temp: string };
  export type TimeZone = { name: string | null; offsetSeconds: number; abbreviation: string };
  export function getTimeZone(ctx: Context, name: string | null, at: bigint): TimeZone;
  export function getPlatform(ctx: Context): Platform;
  export function getVariable(ctx: Context, name: string): string | null;
  export function getVariables(ctx: Context): [string, string][];
}

declare module "carrel:extension/files@1.0.0" {
  import type { Context } from "carrel:extension/types@1.0.0";
  export type FileKind = "file" | "directory" | "symlink" | "other";
  export type Metadata = {
    kind: FileKind;
    size: bigint;
    mode: number;
    modifiedMs: number;
    accessedMs: number;
    createdMs: number;
  };
  export type Status = {
    metadata: Metadata;
    changedMs: number;
    format: number;
    device: bigint;
    inode: bigint;
    links: bigint;
    user: number;
    group: number;
  };
  export type Descriptor = number;
  export type OpenOptions = {
    read: boolean;
    write: boolean;
    append: boolean;
    create: boolean;
    exclusive: boolean;
    truncate: boolean;
    followLinks: boolean;
    permissions: number;
  };
  export type DirectoryEntry = { name: string; kind: FileKind };
  export type WriteMode =
    { tag: "replace" } | { tag: "append" } | { tag: "create-new" } | { tag: "at"; val: bigint };
  export function read(ctx: Context, path: string, offset: bigint, length: bigint | null): Uint8Array;
  export function stat(ctx: Context, path: string, followLinks: boolean): Metadata;
  export function readDirectory(ctx: Context, path: string): DirectoryEntry[];
  export function realPath(ctx: Context, path: string): string;
  export function readLink(ctx: Context, path: string): string;
  export function write(ctx: Context, path: string, data: Uint8Array, mode: WriteMode): void;
  export function truncate(ctx: Context, path: string, length: bigint): void;
  export function setMode(ctx: Context, path: string, mode: number): void;
  export function createDirectory(ctx: Context, path: string, recursive: boolean): void;
  export function removeFile(ctx: Context, path: string): void;
  export function removeDirectory(ctx: Context, path: string, recursive: boolean): void;
  export function rename(ctx: Context, source: string, destination: string): void;
  export function getStatus(ctx: Context, path: string, followLinks: boolean): Status;
  export function getPieceSize(ctx: Context): bigint;
  export function open(ctx: Context, path: string, options: OpenOptions): Descriptor;
  export function readOpen(ctx: Context, file: Descriptor, offset: bigint | null, length: bigint): Uint8Array;
  export function writeOpen(ctx: Context, file: Descriptor, offset: bigint | null, data: Uint8Array): void;
  export function statOpen(ctx: Context, file: Descriptor): Status;
  export function truncateOpen(ctx: Context, file: Descriptor, length: bigint): void;
  export function setModeOpen(ctx: Context, file: Descriptor, mode: number): void;
  export function sync(ctx: Context, file: Descriptor, dataOnly: boolean): void;
  export function close(ctx: Context, file: Descriptor): void;
  export function beginWrite(ctx: Context, path: string, mode: WriteMode, permissions: number): Descriptor;
  export function finishWrite(ctx: Context, file: Descriptor, flush: boolean): void;
}

declare module "carrel:extension/programs@1.0.0" {
  import type { Context, Origin } from "carrel:extension/types@1.0.0";
  export type Invocation = {
    program: string;
    arguments: string[];
    cwd: string | null;
    variables: [string, string][];
    timeoutMs: number | null;
  };
  export type ExitStatus = { code: number | null; signal: string | null; timedOut: boolean };
  export type Output = { status: ExitStatus; out: Uint8Array; err: Uint8Array };
  export type ChildEvent =
    { tag: "out"; val: Uint8Array } | { tag: "err"; val: Uint8Array } | { tag: "exited"; val: ExitStatus };
  export function run(
    ctx: Context,
    origin: Origin,
    invocation: Invocation,
    input: Uint8Array,
  ): Promise<Output>;
  export function runBlocking(ctx: Context, invocation: Invocation, input: Uint8Array): Output;
  export function spawn(ctx: Context, invocation: Invocation): number;
  export function nextEvent(ctx: Context, origin: Origin, child: number): Promise<ChildEvent>;
  export function writeInput(ctx: Context, origin: Origin, child: number, data: Uint8Array): Promise<void>;
  export function closeInput(ctx: Context, child: number): void;
  export function kill(ctx: Context, child: number, signal: string): void;
  export function release(ctx: Context, child: number): void;
}

declare module "carrel:extension/http@1.0.0" {
  import type { Context, Origin } from "carrel:extension/types@1.0.0";
  export type Request = {
    method: string;
    url: string;
    headers: [string, string][];
    body: Uint8Array;
    followRedirects: boolean;
    timeoutMs: number | null;
  };
  export type Response = { status: number; url: string; headers: [string, string][]; body: number };
  export function send(ctx: Context, origin: Origin, request: Request): Promise<Response>;
  export function readBody(ctx: Context, origin: Origin, body: number): Promise<Uint8Array | null>;
  export function closeBody(ctx: Context, body: number): void;
}
