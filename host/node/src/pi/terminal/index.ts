// Pi's terminal, as the extensions' instances use it.
//
// Pi asks a component for its lines at once, and a guest answers later. So Pi gets a stand-in for each
// view, which shows the guest's last frame and passes on its width and its keys. Nothing here waits for
// a guest, except that a key waits a moment for its listeners.

import type { ExtensionAPI, ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { TerminalChange, TerminalQuestion } from "../../types.ts";
import type { Link } from "../link.ts";
import { alertSequence } from "./alerts.ts";
import { Client } from "./client.ts";
import { Completions, complete, suggest } from "./completions.ts";
import { describeTheme } from "./description.ts";
import { Dialog } from "./dialog.ts";
import { Editor } from "./editor.ts";
import { Fixture } from "./fixture.ts";
import { KeyListener } from "./keyboard.ts";
import { Rows } from "./rows.ts";
import { Stage } from "./stage.ts";
import type { View } from "./view.ts";

type Opening = Extract<TerminalChange, { type: "open" }>;

/** Pi keeps every paste until the next prompt. No model would take this much. */
const FULL_EDITOR = 8 * 1024 * 1024;

export class Terminal {
  /** Oldest first. During a reload an extension has two. */
  readonly clients = new Map<string, Client>();
  readonly rows: Rows = new Rows(this);
  readonly #link: Link;
  /** It outlasts a session, since Pi draws the next one's history before it starts that session. */
  #ui: ExtensionUIContext | undefined;
  #stage: Stage | undefined;

  constructor(link: Link) {
    this.#link = link;
  }

  get isPresent(): boolean {
    return this.#ui !== undefined;
  }

  /** Pi takes away all that extensions show when it leaves a session, so this is made anew as needed. */
  get stage(): Stage | undefined {
    if (this.#ui && !this.#stage?.isUp) this.#stage = new Stage(this.#ui, this.clients);
    return this.#ui && this.#stage;
  }

  /** Says where a session that is starting draws, if it is in a terminal. */
  use(ui: ExtensionUIContext | undefined): void {
    this.#ui = ui;
    if (this.clients.size > 0) this.stage?.tui.requestRender();
  }

  registerRenderers(pi: ExtensionAPI): void {
    for (const client of this.clients.values()) {
      for (const type of client.renderers.message) this.rows.register(pi, "message", type);
      for (const type of client.renderers.entry) this.rows.register(pi, "entry", type);
    }
  }

  change(extension: string, id: string, change: TerminalChange): void {
    if (change.type === "attach") this.clients.set(id, new Client(this.#link, extension, id));
    const client = this.clients.get(id);
    if (!client) return;
    switch (change.type) {
      case "detach":
        client.detach();
        break;
      case "open":
        this.#open(client, change);
        break;
      case "draw":
        (client.views.get(change.view) ?? client.row(change.view))?.draw(change.frame);
        break;
      case "close":
        client.views.get(change.view)?.remove();
        client.row(change.view)?.decline();
        break;
      case "input":
        client.views.get(change.view)?.hear(change.report);
        break;
      case "renderer": {
        const kind = change.kind === "entry" ? "entry" : "message";
        const { binding } = this.#link;
        client.renderers[kind].add(change.customType);
        if (binding?.isActive) this.rows.register(binding.pi, kind, change.customType);
        break;
      }
      case "paste":
        if (client.isBarred) break;
        if ((this.#ui?.getEditorText().length ?? 0) < FULL_EDITOR) this.#ui?.pasteToEditor(change.text);
        else this.#link.reports.ignored(extension, "a paste into an editor that holds 8 MiB");
        break;
      case "alert":
        this.stage?.tui.terminal.write(alertSequence(extension, change));
    }
  }

  async answer(id: string, question: TerminalQuestion, signal: AbortSignal): Promise<unknown> {
    const { stage } = this;
    if (question.type === "describe") return stage?.describe() ?? null;
    if (!stage) throw new Error("Pi has no terminal");
    const { ui } = stage;
    const view = "view" in question ? this.clients.get(id)?.views.get(question.view) : undefined;
    const themes = (): string[] => ui.getAllThemes().map(({ name }) => name);
    // Pi would take any other name for the path of a file.
    const listed = (name: string) => (themes().includes(name) ? ui.getTheme(name) : undefined);
    switch (question.type) {
      case "editorText":
        return ui.getEditorText();
      case "themes":
        return themes();
      case "theme": {
        const theme = listed(question.name);
        return theme && describeTheme(theme);
      }
      case "setTheme": {
        const theme = listed(question.name);
        return theme !== undefined && ui.setTheme(question.remember ? question.name : theme).success;
      }
      case "arrange":
        return view instanceof Dialog ? view.arrange(question.change) : {};
      case "suggest":
        return view?.completions && suggest(view.completions, question.draft, signal);
      case "complete":
        return view?.completions && complete(view.completions, question.draft);
    }
  }

  #open(client: Client, opening: Opening): void {
    const { stage } = this;
    if (!stage || client.isBarred) {
      client.send({ type: "closed", view: opening.view, byUser: client.isBarred });
      return;
    }
    const view = standIn(stage, client, opening);
    client.views.set(opening.view, view);
    view.mount();
  }
}

function standIn(stage: Stage, client: Client, { view, kind }: Opening): View {
  switch (kind.type) {
    case "screen":
    case "overlay":
      return new Dialog(stage, client, view, kind);
    case "editor":
      return new Editor(stage, client, view);
    case "keys":
      return new KeyListener(stage, client, view);
    case "completions":
      return new Completions(stage, client, view, kind.triggers ?? []);
    default:
      return new Fixture(stage, client, view, kind);
  }
}
