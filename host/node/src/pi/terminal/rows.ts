// The renderers that Pi is given for the extensions' tools, messages and entries.

import {
  CustomMessageComponent,
  type ExtensionAPI,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import type { RegisteredTool } from "../../types.ts";
import type { Client } from "./client.ts";
import type { Terminal } from "./index.ts";
import { Row } from "./row.ts";

type Context = Parameters<NonNullable<ToolDefinition["renderCall"]>>[2];

export class Rows {
  readonly #terminal: Terminal;
  /** By the message or entry, or by the `state` that Pi keeps for a tool call. */
  readonly #rows = { toolCall: new WeakMap<object, Row>(), other: new WeakMap<object, Row>() };

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
  }

  renderersOf({ extension, name, options }: RegisteredTool): Partial<ToolDefinition> {
    const render = (kind: "toolCall" | "toolResult", context: Context, result?: object): Row => {
      // When a renderer throws, Pi gives the row its own look.
      if (!this.#terminal.isPresent) throw new Error("Pi has no terminal");
      const { state, invalidate: rebuild, lastComponent: _, keyText: __, keyHint: ___, ...data } = context;
      const row = this.#row(kind, name, state, (client) => client.extension === extension);
      if (kind === "toolResult") row.above = this.#rows.toolCall.get(state);
      row.update({ data: { ...data, result, callRow: (row.above ?? row).view }, rebuild });
      if (row.isPlain) throw new Error(`\`${extension}\` does not draw this`);
      return row;
    };
    const renderers: Partial<ToolDefinition> = {};
    if (options.rendersCall) renderers.renderCall = (_args, _theme, context) => render("toolCall", context);
    if (options.rendersResult)
      renderers.renderResult = (result, _options, _theme, context) => render("toolResult", context, result);
    if (options.renderShell === "self") renderers.renderShell = "self";
    return renderers;
  }

  register(pi: ExtensionAPI, kind: "message" | "entry", type: string): void {
    const find = (item: object): Row | undefined =>
      this.#terminal.isPresent
        ? this.#row(kind, type, item, (client) => client.renderers[kind].has(type))
        : undefined;
    if (kind === "entry") {
      pi.registerEntryRenderer(type, (entry, { expanded }) => {
        const row = find(entry);
        row?.update({ data: { entry, expanded } });
        return row;
      });
      return;
    }
    pi.registerMessageRenderer(type, (message, { expanded, outputPad }) => {
      const row = find(message);
      let own: CustomMessageComponent | undefined;
      const plain = (width: number): readonly string[] => {
        own ??= new CustomMessageComponent(message, undefined, undefined, outputPad);
        // Without its first line, which is the gap that the row already has above it.
        return own.render(width).slice(1);
      };
      row?.update({ data: { message, expanded, outputPad }, plain });
      return row;
    });
  }

  #row(
    kind: "toolCall" | "toolResult" | "message" | "entry",
    name: string,
    key: object,
    draws: (client: Client) => boolean,
  ): Row {
    const rows = kind === "toolCall" ? this.#rows.toolCall : this.#rows.other;
    // As in Pi, the first extension to offer a renderer has it. During a reload, its newer instance does.
    const owner = (): Client | undefined => {
      const drawing = [...this.#terminal.clients.values()].filter(draws);
      return drawing.findLast(({ extension }) => extension === drawing[0].extension);
    };
    const row = rows.get(key) ?? new Row(this.#terminal, kind, name, owner);
    rows.set(key, row);
    return row;
  }
}
