// The rows of the conversation that the extension's renderers draw.

import { keyHint, keyText } from "pi:modes/interactive/components/keybinding-hints.js";
import type { Component } from "@earendil-works/pi-tui";
import { attempt, call, type RowEvent, sdk } from "./host.ts";
import { theme } from "./surroundings.ts";
import { Surface } from "./view.ts";

/** A long session's rows would fill the memory. The agent keeps every frame, and sends a row whole again. */
const MOST_KEPT = 100;
/** A row may show state that changes with no word to Pi. This many of the latest are kept up to date. */
const MOST_REFRESHED = 8;

const NOTHING: Component = { render: () => [], invalidate() {} };

/** The least recently sent first. */
const rows = new Map<number, Row>();

class Row extends Surface {
  event: RowEvent;
  /** A tool's call and result share it. */
  readonly state: object;

  constructor(event: RowEvent) {
    super(event.view);
    this.event = event;
    this.state = this.siblings()[0]?.state ?? {};
  }

  /** The rows of the same tool call, the call's own first. */
  siblings(): Row[] {
    const { callRow } = this.event.data;
    const found = [...rows.values()].filter(
      ({ event }) => callRow !== undefined && event.data.callRow === callRow,
    );
    return found.sort((left, right) => left.id - right.id);
  }

  /** The agent waits for an answer to each event, even one that changes nothing. */
  answer(event: RowEvent): void {
    this.event = event;
    this.width = event.width;
    this.sent = undefined;
    this.#rebuild();
  }

  protected failed(error: unknown): void {
    if (!sdk.isRefusal(error, "stale"))
      sdk.reportError(error, `its row for ${this.event.name} could not be drawn: `);
    this.#decline();
  }

  #decline(): void {
    this.component = undefined;
    this.sent = undefined;
    attempt(() => call(sdk.terminal.close, this.id));
  }

  #rebuild(): void {
    try {
      this.component = this.#make();
    } catch (error) {
      this.component = undefined;
      // Pi says nothing of an error in the other renderers, which often meet arguments that are not whole yet.
      if (this.event.kind === "entry") sdk.reportError(error, `the renderer of ${this.event.name} failed: `);
    }
    if (this.component) this.expire();
    else this.#decline();
  }

  #make(): Component | undefined {
    const { kind, name, data } = this.event;
    const { message, entry, result, callRow: _, ...given } = data as Record<string, never>;
    const options = { ...given, keyText, keyHint } as never;
    const { renderers } = sdk;
    if (kind === "message") return renderers.message.get(name)?.(message, options, theme);
    if (kind === "entry") return renderers.entry.get(name)?.(entry, options, theme) ?? NOTHING;
    const invalidate = (): void => {
      for (const row of this.siblings()) row.component?.invalidate?.();
      for (const row of this.siblings()) row.#rebuild();
    };
    const context = Object.assign(options as object, {
      state: this.state,
      lastComponent: this.component,
      invalidate,
    });
    const tool = renderers.tool.get(name);
    if (kind === "toolCall") return tool?.renderCall?.(given.args, theme, context as never);
    const { expanded, isPartial } = given;
    return tool?.renderResult?.(result, { expanded, isPartial }, theme, context as never);
  }
}

export function hearRow(event: RowEvent): void {
  const row = rows.get(event.view) ?? new Row(event);
  rows.delete(event.view);
  rows.set(event.view, row);
  for (const oldest of rows.keys()) {
    if (rows.size <= MOST_KEPT) break;
    rows.delete(oldest);
  }
  row.answer(event);
}

export function forgetRow(view: number): void {
  rows.delete(view);
}

export function refreshRows(): void {
  for (const row of [...rows.values()].slice(-MOST_REFRESHED)) row.expire();
}

export function invalidateRows(): void {
  for (const { component } of rows.values()) attempt(() => component?.invalidate?.());
}
