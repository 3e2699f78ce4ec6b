// The host, as this folder reaches it. The folder is linked into the extension's own bundle, so as to
// share pi-tui's state with it, and so gets the SDK as an object.

import type { Context } from "carrel:extension/types@1.0.0";
import type { EntryRenderer, MessageRenderer, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { TuiMouseEvent } from "@earendil-works/pi-tui";
import type { Description } from "../../runtime/terminal.ts";
import type { Sdk } from "../terminal.ts";

export interface Renderers {
  tool: Map<string, ToolDefinition>;
  message: Map<string, MessageRenderer>;
  entry: Map<string, EntryRenderer>;
}

export interface Draft {
  lines: string[];
  line: number;
  column: number;
  force?: boolean;
}

export interface RowEvent {
  type: "row";
  view: number;
  kind: "toolCall" | "toolResult" | "message" | "entry";
  name: string;
  width: number;
  data: Record<string, unknown>;
}

export type ViewEvent = { view: number } & (
  | { type: "resize"; width: number }
  | { type: "focus"; focused: boolean }
  | { type: "key"; data: string }
  | { type: "mouse"; mouse: TuiMouseEvent }
  | { type: "set"; name: string; value: unknown }
  | { type: "suggest"; id: number; draft: Draft }
  | { type: "closed"; byUser: boolean }
);

export type Event =
  { type: "changed"; description: Description } | { type: "refresh" } | RowEvent | ViewEvent;

export let sdk: Sdk;

export function useSdk(given: Sdk): void {
  sdk = given;
}

/** This folder is started only once there is one. */
export function description(): Description {
  return sdk.describeTerminal() as Description;
}

export function call<Args extends unknown[], Result>(
  hostFunction: (ctx: Context, ...args: Args) => Result,
  ...args: Args
): Result {
  return sdk.callOn(sdk.ownContext(), hostFunction, ...args);
}

/** Runs code that Pi would call from its own loop. The user is told of an error, and the instance lives on. */
export function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (!sdk.isRefusal(error, "stale")) sdk.reportError(error);
    return undefined;
  }
}
