// Has Pi's packages, inside the sandbox, see the agent's theme, keys and terminal.

import { Theme as LinkedTheme } from "pi:modes/interactive/theme/theme.js";
import type { KeybindingsManager as AppKeybindings, Theme } from "@earendil-works/pi-coding-agent";
import {
  type CellDimensions,
  type KeybindingDefinitions,
  KeybindingsManager,
  setCapabilities,
  setCellDimensions,
  setKeybindings,
  setKittyProtocolActive,
  type TerminalCapabilities,
} from "@earendil-works/pi-tui";
import chalk from "chalk";
import type { Description, ThemeDescription } from "../../runtime/terminal.ts";

const FAINT = "\x1b[2m";

/** The names of the themes that came from the agent, which it can be asked to change to. */
const names = new WeakMap<object, string | undefined>();

/** Both stay the same objects, since extensions keep them. */
export let theme: Theme;
export let keybindings: AppKeybindings;
let themeText = "";

/** The colour that a sequence turns on, as a theme's file would have it. */
function colourOf(sequence: string): string | number {
  const [, space, ...numbers] = sequence.replace(FAINT, "").slice(2, -1).split(";").map(Number);
  if (space === 5) return numbers[0];
  return space === 2 ? `#${numbers.map((each) => each.toString(16).padStart(2, "0")).join("")}` : "";
}

export function themeOf({
  name,
  appearance,
  colorMode,
  foregrounds,
  backgrounds,
  colors,
}: ThemeDescription): Theme {
  const coloursOf = (sequences: Record<string, string>) =>
    Object.fromEntries(Object.entries(sequences).map(([token, sequence]) => [token, colourOf(sequence)]));
  const dim = Object.keys(foregrounds).filter((token) => foregrounds[token].endsWith(FAINT));
  const made = new LinkedTheme(coloursOf(foregrounds), coloursOf(backgrounds), colorMode, {
    name,
    appearance,
    dim,
  });
  names.set(made, name);
  // They depend on the terminal's own colours, which only the agent knows.
  return Object.defineProperty(made, "colors", { value: colors, enumerable: true, writable: true });
}

export function nameOf(made: Theme): string | undefined {
  return made === theme ? made.name : names.get(made);
}

/** Gives whether the theme has changed. */
export function adopt(description: Description): boolean {
  setKittyProtocolActive(description.kittyKeys);
  setCapabilities(description.capabilities as TerminalCapabilities);
  setCellDimensions(description.cell as CellDimensions);
  if (keybindings) {
    keybindings.setUserBindings(description.keybindings as never);
  } else {
    const pairs = Object.entries(description.keybindings).map(([id, defaultKeys]) => [id, { defaultKeys }]);
    const manager = new KeybindingsManager(Object.fromEntries(pairs) as KeybindingDefinitions);
    keybindings = Object.assign(manager, {
      getEffectiveConfig: () => manager.getResolvedBindings(),
    }) as AppKeybindings;
    setKeybindings(manager);
  }
  const text = JSON.stringify(description.theme);
  if (text === themeText) return false;
  themeText = text;
  chalk.level = description.theme.colorMode === "truecolor" ? 3 : 2;
  theme = theme ? Object.assign(theme, themeOf(description.theme)) : themeOf(description.theme);
  return true;
}
