import { graphemeSegments } from "unicode-segmenter/grapheme";
import { notAvailable } from "../support/missing.ts";
import { DEFAULT_LOCALE, type Locales } from "./locale.ts";

/** A word, a run of spaces, or one other sign. Scripts that need a dictionary are not split. */
const WORD =
  /((?:[\p{L}\p{N}\p{M}_]|(?<=\p{L})['’.](?=\p{L})|(?<=\p{N})[.,;'](?=\p{N}))+)| +|\r\n|\p{RI}{2}|.(?:[\p{M}\p{Emoji_Modifier}]|\u200d.)*/gsu;

class Segments {
  readonly #input: string;
  readonly #byWord: boolean;

  constructor(input: string, byWord: boolean) {
    this.#input = input;
    this.#byWord = byWord;
  }

  *[Symbol.iterator](): Generator<Intl.SegmentData> {
    const input = this.#input;
    if (this.#byWord) {
      for (const match of input.matchAll(WORD))
        yield { segment: match[0], index: match.index, input, isWordLike: Boolean(match[1]) };
    } else {
      for (const { segment, index } of graphemeSegments(input)) yield { segment, index, input };
    }
  }

  containing(position = 0): Intl.SegmentData | undefined {
    return Iterator.from(this).find(
      ({ segment, index }) => index <= position && position < index + segment.length,
    );
  }
}

export class Segmenter {
  readonly #granularity: string;

  constructor(_locales?: Locales, options?: Intl.SegmenterOptions) {
    this.#granularity = options?.granularity ?? "grapheme";
  }

  segment(input: unknown): Segments {
    if (this.#granularity === "sentence") throw notAvailable("Intl.Segmenter for sentences");
    return new Segments(String(input), this.#granularity === "word");
  }

  resolvedOptions(): object {
    return { locale: DEFAULT_LOCALE, granularity: this.#granularity };
  }
}
