// Clears what an instance will never read from the snapshot's heap, so that it is not in the file.
// Compiling leaves more freed memory than code, and a copy of each function's text.

import { check } from "./image.ts";

/** A block of wasi-libc's allocator: the size of the one before, its own with flags, and its content. */
const BLOCK = { size: 4, header: 8, alignment: 16, isUsed: 2, flags: 7, linksWhenFree: 32 };
/** After the last block come only the allocator's own records, which are shorter than this. */
const HEAP_TRAILER = 128;

/** The engine cuts blocks into cells of one size: `JSArena` in quickjs.c, and its lists in `JSRuntime`. */
const ARENA = { link: 8, cellCount: 20, firstFree: 22, cells: 24, lists: 40 };
const CELL = { header: 8, none: 0xffff };
const CELL_SIZES = [
  16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120, 128, 144, 160, 176, 192, 208, 224, 240, 256, 288,
  320, 352, 384, 416, 448, 480, 512,
];

/**
 * A function longer than this wraps a whole library, often five deep, each with its own copy. It loses
 * its text, and `toString` shows it as native code.
 */
const LONGEST_KEPT_TEXT = 128 * 1024;
/** esbuild wraps a module in a method that is named after its file. No other code can reach that. */
const MODULE_WRAPPER = /^(async )?"[^"]+\.([cm]?[jt]sx?|json)"\((exports\w*(, ?module\w*)?)?\) ?\{/;
const WRAPPER_START = 300;
/** In `JSFunctionBytecode`, from the length of the text to its address. */
const TEXT_LENGTH_BEFORE = 12;

function clearFreeCells(memory: Buffer, runtime: number): void {
  for (const [index, size] of CELL_SIZES.entries()) {
    const list = runtime + ARENA.lists + 8 * index;
    const after = (link: number): number => memory.readUInt32LE(link + 4);
    for (let link = after(list); link !== list; link = after(link)) {
      const arena = link - ARENA.link;
      const count = memory.readUInt16LE(arena + ARENA.cellCount);
      check(count === Math.floor((4096 - ARENA.cells) / size), "the size of an arena");
      for (let free = memory.readUInt16LE(arena + ARENA.firstFree); free !== CELL.none; ) {
        const cell = arena + ARENA.cells + free * size;
        memory.fill(0, cell + CELL.header, cell + size);
        free = memory.readUInt16LE(cell);
      }
    }
  }
}

/** The length of what is in a block, if that is a text which need not be kept should it be a function's. */
function needlessLength(content: Buffer): number | undefined {
  const length = content.indexOf(0);
  const isWrapper = MODULE_WRAPPER.test(content.toString("latin1", 0, WRAPPER_START));
  return isWrapper || length >= LONGEST_KEPT_TEXT ? length : undefined;
}

/** Clears each that a function's record points at. That ends with a length and an address. */
function clearTexts(memory: Buffer, lengths: Map<number, number>): void {
  for (let at = TEXT_LENGTH_BEFORE; at < memory.length; at += 4) {
    const start = memory.readUInt32LE(at);
    const length = lengths.get(start);
    if (length === undefined || memory.readUInt32LE(at - TEXT_LENGTH_BEFORE) !== length) continue;
    memory.writeUInt32LE(0, at);
    memory.fill(0, start, start + length);
  }
}

export function clearUnread(memory: Buffer, heapBase: number, runtime: number): void {
  clearFreeCells(memory, runtime);
  const word = (address: number): number => memory.readUInt32LE(address);
  const texts = new Map<number, number>();
  let block = heapBase + (-(heapBase + BLOCK.header) & (BLOCK.alignment - 1));
  while (memory.length - block >= HEAP_TRAILER) {
    const size = word(block + BLOCK.size) & ~BLOCK.flags;
    const next = block + size;
    check(size > 0 && next <= memory.length, "the heap's next block");
    if (!(word(block + BLOCK.size) & BLOCK.isUsed)) {
      check(memory.length - next < HEAP_TRAILER || word(next) === size, "the end of a free block");
      if (size > BLOCK.linksWhenFree) memory.fill(0, block + BLOCK.linksWhenFree, next);
    } else {
      const start = block + BLOCK.header + CELL.header;
      const length = needlessLength(memory.subarray(start, next + BLOCK.size));
      if (length !== undefined) texts.set(start, length);
    }
    block = next;
  }
  clearTexts(memory, texts);
}
