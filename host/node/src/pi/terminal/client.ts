// One instance of an extension, and what it has on the screen.

import { hasKind, messageOf } from "../../error.ts";
import type { TerminalEvent } from "../../types.ts";
import type { Link } from "../link.ts";
import type { Row } from "./row.ts";
import type { View } from "./view.ts";

export class Client {
  readonly extension: string;
  readonly views = new Map<number, View>();
  /** The custom types that it has offered to draw. */
  readonly renderers = { message: new Set<string>(), entry: new Set<string>() };
  /** Whether the user has left its views by force, and has not pressed Enter since. */
  isBarred = false;
  readonly #link: Link;
  readonly #id: string;
  /** Pi does not say when it drops a row, so the garbage collector has to. */
  readonly #rows = new Map<number, WeakRef<Row>>();
  readonly #dropped = new FinalizationRegistry<number>((view) => {
    if (this.#rows.delete(view)) this.send({ type: "closed", view });
  });

  constructor(link: Link, extension: string, id: string) {
    this.#link = link;
    this.#id = id;
    this.extension = extension;
  }

  get isDrawing(): boolean {
    return this.views.size + this.#rows.size > 0;
  }

  row(view: number): Row | undefined {
    return this.#rows.get(view)?.deref();
  }

  adopt(view: number, row: Row): void {
    if (this.#rows.has(view)) return;
    this.#rows.set(view, new WeakRef(row));
    this.#dropped.register(row, view);
  }

  send(event: TerminalEvent): void {
    const sent = this.#link.session?.sendToTerminal(this.#id, event);
    // A server that dies says nothing. Its views go as soon as Pi draws them, or the user presses a key.
    sent?.catch((error) => {
      if (hasKind(error, "exited", "notFound", "disposed")) this.detach();
      else this.warn(`was not sent a \`${event.type}\` event of the terminal: ${messageOf(error)}`);
    });
  }

  warn(text: string): void {
    this.#link.reports.warn(`\`${this.extension}\` ${text}`);
  }

  detach(): void {
    this.#link.terminal.clients.delete(this.#id);
    for (const view of [...this.views.values()].reverse()) view.remove();
    for (const row of this.#rows.values()) row.deref()?.orphan(this);
    this.#rows.clear();
  }
}
