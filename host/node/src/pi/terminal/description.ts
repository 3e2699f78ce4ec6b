// What a guest must know of the terminal in order to draw as a component in Pi's process would.

import type { ExtensionUIContext, Theme } from "@earendil-works/pi-coding-agent";
import { getCapabilities, getCellDimensions, getKeybindings, type TUI } from "@earendil-works/pi-tui";

/** What can change with no word to any component. */
export function outline(ui: ExtensionUIContext, tui: TUI): object {
  const { terminal, mode } = tui;
  const focused = (tui as { getFocusedComponent?(): object | null }).getFocusedComponent?.();
  const editorFocused = !!focused && "getText" in focused && "setText" in focused;
  const { columns, rows, kittyProtocolActive: kittyKeys } = terminal;
  return { columns, rows, kittyKeys, mode, editorFocused, toolsExpanded: ui.getToolsExpanded() };
}

export function describe(ui: ExtensionUIContext, tui: TUI): Record<string, unknown> {
  return {
    ...outline(ui, tui),
    capabilities: getCapabilities(),
    cell: getCellDimensions(),
    keybindings: getKeybindings().getResolvedBindings(),
    theme: describeTheme(ui.theme),
  };
}

/** The default theme is computed from the terminal's own colours, so a name would not be enough. */
export function describeTheme(theme: Theme): object {
  const foregrounds: Record<string, string> = {};
  const backgrounds: Record<string, string> = {};
  for (const token of Object.keys(theme.colors)) {
    // Only an error says which of the two a token is.
    try {
      foregrounds[token] = theme.getFgAnsi(token as Parameters<Theme["getFgAnsi"]>[0]);
    } catch {
      backgrounds[token] = theme.getBgAnsi(token as Parameters<Theme["getBgAnsi"]>[0]);
    }
  }
  const { name, appearance, colors } = theme;
  return { name, appearance, colorMode: theme.getColorMode(), foregrounds, backgrounds, colors };
}
