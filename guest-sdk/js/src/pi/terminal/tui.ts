// The `tui` that a factory is given. It stands for the extension's own part of Pi's screen.

import type { Component, OverlayOptions, TUI } from "@earendil-works/pi-tui";
import { Dialog, dialogOf, dialogs } from "./dialog.ts";
import { call, description, sdk } from "./host.ts";
import { listen, unlisten } from "./keys.ts";
import { requestRender, views } from "./view.ts";

const WHOLE_SCREEN = "is not available: a sandboxed extension draws only its own components";

function refusing(owner: string, names: string[]): object {
  const method = (name: string) => (): never => {
    throw sdk.unsupported(`${owner}.${name}`, WHOLE_SCREEN);
  };
  return Object.fromEntries(names.map((name) => [name, method(name)]));
}

function ignoring(owner: string, names: string[]): object {
  const method = (name: string) => () => sdk.reportIgnored(`${owner}.${name} has no effect in the sandbox`);
  return Object.fromEntries(names.map((name) => [name, method(name)]));
}

/** Extensions look for an editor's methods on the focused component, to learn whether the user is typing. */
const PI_EDITOR: object = {
  ...refusing("Pi's editor", ["render", "handleInput"]),
  getText: () => call(sdk.terminal.getEditorText),
  setText: (text: string) => call(sdk.ui.setEditorText, text),
  invalidate() {},
};

function focusedComponent(): object | null {
  const view = [...views.values()].findLast((each) => each.isFocused);
  return view?.delegate ?? view?.component ?? (description().editorFocused ? PI_EDITOR : null);
}

function setFocus(component: Component | null): void {
  const dialog = dialogOf(component);
  const view = dialog ?? [...views.values()].findLast((each) => each.isFocused);
  if (component === PI_EDITOR || !component) {
    if (view instanceof Dialog) view.arrange({ type: "unfocus" });
  } else if (view) {
    const { isFocused } = view;
    view.focus(false);
    view.delegate = component === view.component ? undefined : component;
    view.focus(isFocused);
    dialog?.arrange({ type: "focus" });
  } else {
    sdk.reportIgnored("tui.setFocus has no effect unless one of the extension's screens has the keys");
  }
}

const overlays = (): Dialog[] => dialogs().filter(({ overlay }) => overlay);

const terminal = {
  ...refusing("tui.terminal", ["start", "stop", "drainInput"]),
  ...ignoring("tui.terminal", ["moveBy", "clearLine", "clearFromCursor", "clearScreen"]),
  ...ignoring("tui.terminal", ["hideCursor", "showCursor", "setProgress", "setProgramStatus"]),
  get columns() {
    return description().columns;
  },
  get rows() {
    return description().rows;
  },
  get kittyProtocolActive() {
    return description().kittyKeys;
  },
  write: (text: string) => void process.stdout.write(text),
  setTitle: (title: string) => call(sdk.ui.setTitle, title),
};

export const tui = {
  ...refusing("tui", ["start", "stop", "render", "addChild", "removeChild", "clear", "queryTerminalColors"]),
  ...refusing("tui", ["onTerminalColorSchemeChange", "getShowHardwareCursor", "getClearOnShrink"]),
  ...ignoring("tui", ["setShowHardwareCursor", "setClearOnShrink", "setTerminalColorSchemeNotifications"]),
  terminal,
  get mode() {
    return description().mode;
  },
  get children() {
    sdk.reportIgnored("tui.children is empty: Pi's own components are outside the sandbox");
    return [];
  },
  get focusedComponent() {
    return focusedComponent();
  },
  getFocusedComponent: focusedComponent,
  setFocus,
  requestRender,
  renderNow: requestRender,
  invalidate() {
    for (const { component } of views.values()) component?.invalidate?.();
  },
  showOverlay: (component: Component, options?: OverlayOptions) =>
    new Dialog(component, options ?? {}).handle(),
  hideOverlay: () => overlays().at(-1)?.close(),
  hasOverlay: () => overlays().some(({ isVisible }) => isVisible),
  addInputListener: listen,
  removeInputListener: unlisten,
} as unknown as TUI;
