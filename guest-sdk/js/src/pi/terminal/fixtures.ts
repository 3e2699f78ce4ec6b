// Widgets, the header and the footer.

import type {
  ExtensionUIContext,
  ExtensionWidgetOptions,
  ReadonlyFooterDataProvider,
} from "@earendil-works/pi-coding-agent";
import { attempt, description, type ViewEvent } from "./host.ts";
import { theme } from "./surroundings.ts";
import { tui } from "./tui.ts";
import { type Disposable, View } from "./view.ts";

type Kind = { type: "widget"; key: string; belowEditor: boolean } | { type: "header" | "footer" };

interface FooterData {
  branch: string | null;
  statuses: [string, string][];
  providers: number;
}

/** By their place. */
const fixtures = new Map<string, Fixture>();
const branchListeners = new Set<() => void>();
let footer: FooterData = { branch: null, statuses: [], providers: 0 };

const footerData: ReadonlyFooterDataProvider = {
  getGitBranch: () => footer.branch,
  getExtensionStatuses: () => new Map(footer.statuses),
  getAvailableProviderCount: () => footer.providers,
  onBranchChange(listener) {
    branchListeners.add(listener);
    return () => branchListeners.delete(listener);
  },
};

class Fixture extends View {
  readonly kind: Kind;
  #isExpanded: boolean | undefined;

  constructor(kind: Kind) {
    super();
    this.kind = kind;
  }

  show(make: () => Disposable): void {
    const last = this.component;
    this.component = undefined;
    attempt(() => last?.dispose?.());
    this.component = make();
    this.#isExpanded = undefined;
    this.changed();
    if (this.isOpen) this.expire();
    else this.open(this.kind);
  }

  changed(): void {
    const { toolsExpanded } = description();
    if (this.kind.type !== "header" || toolsExpanded === this.#isExpanded) return;
    this.#isExpanded = toolsExpanded;
    (this.component as { setExpanded?(expanded: boolean): void } | undefined)?.setExpanded?.(toolsExpanded);
  }

  hear(event: ViewEvent): void {
    super.hear(event);
    if (event.type !== "set") return;
    const { branch } = footer;
    footer = event.value as FooterData;
    if (footer.branch !== branch) for (const listener of branchListeners) attempt(listener);
  }
}

/** Extensions set a widget anew for each change. It keeps its view, or it would blink. */
function set(place: string, kind: Kind, make: (() => Disposable) | undefined): void {
  let fixture = fixtures.get(place);
  if (!make || !fixture?.isOpen || JSON.stringify(fixture.kind) !== JSON.stringify(kind)) {
    fixture?.close();
    fixtures.delete(place);
    if (!make) return;
    fixture = new Fixture(kind);
    fixtures.set(place, fixture);
  }
  try {
    fixture.show(make);
  } catch (error) {
    fixture.close();
    throw error;
  }
}

export function setWidget(key: string, content: unknown, options?: ExtensionWidgetOptions): void {
  const kind = {
    type: "widget",
    key: String(key),
    belowEditor: options?.placement === "belowEditor",
  } as const;
  set(`widget ${key}`, kind, typeof content === "function" ? () => content(tui, theme) : undefined);
}

export const setHeader: ExtensionUIContext["setHeader"] = (factory) =>
  set("header", { type: "header" }, factory && (() => factory(tui, theme)));

export const setFooter: ExtensionUIContext["setFooter"] = (factory) =>
  set("footer", { type: "footer" }, factory && (() => factory(tui, theme, footerData)));
