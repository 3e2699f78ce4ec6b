// Turns a guest's frame into lines that Pi may draw: clipped, labelled, and with its cursor and images.
// The host has already removed every control sequence but styles and links.

import {
  CURSOR_MARKER,
  Image,
  sliceByColumn,
  stripTerminalSequences,
  truncateToWidth,
  visibleWidth,
} from "@earendil-works/pi-tui";
import type { Frame, FrameImage } from "../../types.ts";

export interface Look {
  width: number;
  /** Says whose the frame is. It has its colour. */
  label?: string | undefined;
  /** Whether there is a label even if there are no lines, as for a view that takes keys. */
  isAlwaysLabelled?: boolean;
  /** A frame with more lines than this has a label at its foot too, since its head may be out of sight. */
  tallerThan?: number;
  mostLines?: number;
  hasCursor?: boolean;
}

/** Ends the guest's styles but for its background, which may be that of Pi's box around it. */
const PLAIN = "\x1b[22;23;24;25;27;29;39m";
const RESET = "\x1b[0m";
// biome-ignore lint/suspicious/noControlCharactersInRegex: it looks for an SGR sequence
const MAY_SET_BACKGROUND = /\x1b\[(?:[\d:]*;)*0*(?:4[0-8]|10[0-7])[;:m]/;
/** How far from an end of the frame a label may be, if a border or a gap has room for it there. */
const LINES_TRIED = 3;
/** A frame that took long to clip is followed by this many times as long with no new one. */
const REST_FACTOR = 4;
/** Up to this, clipping is lost in the cost of drawing. */
const FREE_MS = 10;

export class Canvas {
  #frame: Frame | undefined;
  #painted: { frame: Frame | undefined; key: string; lines: string[] } | undefined;
  #images = new Map<string, { data: string; image: Image }>();
  #restsUntil = 0;
  #wake: NodeJS.Timeout | undefined;
  readonly #redraw: () => void;

  constructor(redraw: () => void) {
    this.#redraw = redraw;
  }

  get isBlank(): boolean {
    return !this.#frame?.lines.length;
  }

  set(frame: Frame | undefined): void {
    this.#frame = frame;
  }

  /** The same array for as long as nothing changes, because Pi's containers compare by identity. */
  lines(look: Look): string[] {
    const key = JSON.stringify(look);
    const painted = this.#painted;
    if (painted?.key === key && (painted.frame === this.#frame || this.#isResting())) return painted.lines;
    const began = performance.now();
    this.#painted = { frame: this.#frame, key, lines: this.#paint(look) };
    const cost = performance.now() - began;
    this.#restsUntil = cost > FREE_MS ? began + cost * (REST_FACTOR + 1) : 0;
    return this.#painted.lines;
  }

  /** A stream of huge frames would spend Pi's time, which no limit of the host counts. */
  #isResting(): boolean {
    const left = this.#restsUntil - performance.now();
    if (left <= 0) return false;
    clearTimeout(this.#wake);
    this.#wake = setTimeout(this.#redraw, left).unref();
    return true;
  }

  #paint({ width, label, isAlwaysLabelled, tallerThan = Infinity, mostLines, hasCursor }: Look): string[] {
    const { cursor, images = [], lines: given = [] } = this.#frame ?? {};
    const lines = given.slice(0, mostLines).map((line, index) => {
      const marked = hasCursor && cursor?.line === index ? withCursor(line, cursor.offset) : line;
      return clip(marked, width);
    });
    const taken = new Set(hasCursor && cursor ? [cursor.line] : []);
    const kept = this.#images;
    this.#images = new Map();
    for (const image of images) {
      if (image.line + image.rows > lines.length || image.column + 2 >= width) continue;
      for (const [index, line] of this.#imageLines(image, width, kept).entries()) {
        lines[image.line + index] = line;
        taken.add(image.line + index);
      }
    }
    if (label === undefined || (lines.length === 0 && !isAlwaysLabelled)) return lines;
    const own = truncateToWidth(label, width, "");
    const stamp = (indices: number[]): boolean =>
      indices.some((index) => {
        const stamped = taken.has(index) ? undefined : withLabel(lines[index], own, width);
        if (stamped) lines[index] = stamped;
        return stamped;
      });
    const alone = " ".repeat(width - visibleWidth(own)) + own;
    const indices = [...lines.keys()];
    if (lines.length > tallerThan && !stamp(indices.slice(-LINES_TRIED).reverse())) lines.push(alone);
    // Pi cuts an overlay from its foot, to as little as one line.
    if (!stamp(indices.slice(0, isAlwaysLabelled ? 1 : LINES_TRIED))) lines.unshift(alone);
    return lines;
  }

  /** Pi's own component writes the sequences, so that nothing but the file's data is the guest's. */
  #imageLines(
    picture: FrameImage,
    width: number,
    kept: Map<string, { data: string; image: Image }>,
  ): string[] {
    const { line, column, rows, columns, data, mimeType } = picture;
    const key = [line, rows, columns].join();
    const size = { maxWidthCells: Math.max(1, columns), maxHeightCells: rows };
    const last = kept.get(key);
    const image =
      last?.data === data ? last.image : new Image(data, mimeType, { fallbackColor: String }, size);
    this.#images.set(key, { data, image });
    const lines = image.render(width - column).slice(0, rows);
    return lines.map((each) => each && " ".repeat(column) + each);
  }
}

/** In the `regular` mode, Pi quits over one line that is too wide. */
function clip(line: string, width: number): string {
  if (visibleWidth(line) <= width) return line;
  const cut = truncateToWidth(line, width, "");
  // That measures the text between styles piece by piece, and a style may split a character.
  return visibleWidth(cut) <= width ? cut : truncateToWidth(stripTerminalSequences(line), width, "");
}

function withCursor(line: string, offset: number): string {
  const { length } = [...line].slice(0, offset).join("");
  return line.slice(0, length) + CURSOR_MARKER + line.slice(length);
}

/** The line with the label over its empty end, a border or a gap. Nothing if it would cover any text. */
function withLabel(line: string, label: string, width: number): string | undefined {
  const size = visibleWidth(label);
  const plain = stripTerminalSequences(line).trimEnd();
  let column = width - size;
  if (visibleWidth(plain) >= column) {
    const gap = [...plain.matchAll(/([─━═╌ -])\1+/g)].findLast(([run]) => run.length >= size + 2);
    if (!gap) return undefined;
    column = visibleWidth(plain.slice(0, gap.index + gap[0].length)) - size - 1;
  }
  const before = sliceByColumn(line, 0, column, true);
  const after = sliceByColumn(line, column + size, width - column - size, true);
  const padding = " ".repeat(Math.max(0, column - visibleWidth(before)));
  // On a background of the guest's choosing, the label could be made invisible.
  const stamped = before + padding + (MAY_SET_BACKGROUND.test(line) ? RESET : PLAIN) + label + after;
  return visibleWidth(stamped) <= width ? stamped : undefined;
}
