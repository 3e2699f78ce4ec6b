// What a component has rendered, as the host takes it.

import type { Component } from "@earendil-works/pi-tui";
import { sdk } from "./host.ts";

interface Image {
  line: number;
  rows: number;
  columns: number;
  data: string;
}

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: that is what they look for
const KITTY_PART = /\x1b_G([^;\x1b]*);([^\x1b]*)\x1b\\/g;
const ITERM = /(?:\x1b\[(\d+)A)?\x1b\]1337;File=([^:]*):([^\x07]*)\x07/;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: as above

/** No image is shorter, with the sequence around it. */
const SHORTEST_IMAGE = 80;

function setting(settings: string, name: string): number {
  return Number(new RegExp(`(?:^|[,;])${name}=(\\d+)`).exec(settings)?.[1] ?? 1);
}

/** The image that pi-tui has written into a line. Only its data may reach the terminal. */
function imageIn(text: string, line: number): Image | undefined {
  if (text.length < SHORTEST_IMAGE) return undefined;
  if (text.includes("\x1b_Ga=T")) {
    const parts = [...text.matchAll(KITTY_PART)];
    const settings = parts[0]?.[1] ?? "";
    const data = parts.map((part) => part[2]).join("");
    return { line, rows: setting(settings, "r"), columns: setting(settings, "c"), data };
  }
  // iTerm2 gets it in its last line, after a move up to its first.
  const [, up = 0, settings, data] = (text.includes("\x1b]1337;File=") && ITERM.exec(text)) || [];
  if (!data) return undefined;
  return { line: line - Number(up), rows: Number(up) + 1, columns: setting(settings, "width"), data };
}

/** Every container has a `handleMouse`, which only asks its children. */
function wantsMouse(component: Component): boolean {
  const { children } = component as { children?: unknown };
  if (!component.handleMouse || !Array.isArray(children)) return !!component.handleMouse;
  let owner = component;
  while (!Object.hasOwn(owner, "handleMouse")) owner = Object.getPrototypeOf(owner);
  return !Object.hasOwn(owner, "addChild") || children.some(wantsMouse);
}

/** The lines and extras for `draw`. */
export function frameOf(rendered: readonly string[], component: Component): [string[], string] {
  const images: Image[] = [];
  const lines = rendered.map((given, index) => {
    const text = sdk.toHost(given);
    const image = imageIn(text, index);
    if (!image) return text;
    if (image.line >= 0) images.push({ ...image, rows: Math.min(image.rows, rendered.length - image.line) });
    return "";
  });
  const extras = {
    images,
    keyReleases: component.wantsKeyRelease === true,
    scrollKeys: component.capturesViewportInput === true,
    mouse: wantsMouse(component),
  };
  return [lines, JSON.stringify(extras)];
}
