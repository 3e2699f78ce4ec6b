// A widget, a header or a footer.

import type { ReadonlyFooterDataProvider } from "@earendil-works/pi-coding-agent";
import type { ViewKind } from "../../types.ts";
import { labelled } from "../ui.ts";
import type { Look } from "./canvas.ts";
import type { Client } from "./client.ts";
import type { Stage } from "./stage.ts";
import { View } from "./view.ts";

type Kind = Extract<ViewKind, { type: "widget" | "header" | "footer" }>;

/** What a widget or footer must leave of the terminal, for the editor and a little of the conversation. */
const ROWS_KEPT = 8;
/** As many as Pi shows of a widget that is given as lines. */
const ROWS_ALWAYS_ALLOWED = 10;

export class Fixture extends View {
  readonly #kind: Kind;
  #footer: { data: ReadonlyFooterDataProvider; sent?: string } | undefined;

  constructor(stage: Stage, client: Client, id: number, kind: Kind) {
    super(stage, client, id);
    this.#kind = kind;
  }

  mount(): void {
    const { ui } = this.stage;
    const kind = this.#kind;
    if (kind.type === "widget") {
      const placement = kind.belowEditor ? "belowEditor" : "aboveEditor";
      ui.setWidget(labelled(this.client.extension, kind.key), () => this, { placement });
    } else if (kind.type === "header") {
      ui.setHeader(() => this);
    } else {
      ui.setFooter((_tui, _theme, data) => {
        this.#footer = { data };
        return this;
      });
    }
  }

  protected unmount(): void {
    const { ui } = this.stage;
    const kind = this.#kind;
    if (kind.type === "widget") ui.setWidget(labelled(this.client.extension, kind.key), undefined);
    else if (kind.type === "header") ui.setHeader(undefined);
    else ui.setFooter(undefined);
  }

  render(width: number): string[] {
    this.#sendFooterData();
    return super.render(width);
  }

  protected look(): Partial<Look> {
    const { rows } = this.stage.tui.terminal;
    if (this.#kind.type === "header") return { tallerThan: rows / 2 };
    return { mostLines: Math.max(ROWS_ALWAYS_ALLOWED, rows - ROWS_KEPT), tallerThan: rows / 2 };
  }

  #sendFooterData(): void {
    if (!this.#footer) return;
    const { data, sent } = this.#footer;
    // The footer has a label of its own, and its extension looks for its statuses by their plain keys.
    const own = labelled(this.client.extension, "");
    const plain = (text: string): string => (text.startsWith(own) ? text.slice(own.length) : text);
    const value = {
      branch: data.getGitBranch(),
      statuses: [...data.getExtensionStatuses()].map((pair) => pair.map(plain)),
      providers: data.getAvailableProviderCount(),
    };
    this.#footer.sent = JSON.stringify(value);
    if (this.#footer.sent !== sent) this.set("footer", value);
  }
}
