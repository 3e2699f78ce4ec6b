// Unicode's default order, for every locale: exact for ASCII and accented Latin letters, and by
// code point beyond them.

import { reportIgnored } from "../../runtime/index.ts";
import { DEFAULT_LOCALE, type Locales } from "./locale.ts";

const SYMBOLS = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
const ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0327\u0328\u0304";
const LIGATURES: Record<string, string> = {
  ß: "ss\u0307",
  æ: "ae\u0307",
  œ: "oe\u0307",
  ø: "o\u0338",
  ł: "l\u0335",
  đ: "d\u0335",
};
/** Languages whose order is the default one. */
const DEFAULT_ORDER = /^(und|default|en|de|fr|it|nl|pt)(-[a-z]{2})?$/i;
/** Sorting asks for the same strings' keys again and again. */
const MOST_REMEMBERED = 4096;

/** Strings that compare, in turn, by letters, by accents and by case. */
type Key = [letters: string, accents: string, cases: string];

const rank = (list: string, unit: string): string => String.fromCharCode(list.indexOf(unit) + 2);
const order = (left: string, right: string): number => (left < right ? -1 : left > right ? 1 : 0);

export class Collator {
  readonly #options: Intl.CollatorOptions;
  readonly #keys = new Map<string, Key>();

  constructor(locales?: Locales, options: Intl.CollatorOptions = {}) {
    const [locale = DEFAULT_LOCALE] = [locales ?? []].flat();
    if (!DEFAULT_ORDER.test(locale))
      reportIgnored(`text is sorted in English order, and not in that of ${locale}`);
    this.#options = { sensitivity: "variant", numeric: false, ...options };
  }

  readonly compare = (first: unknown, second: unknown): number => {
    const [left, right] = [this.#keyOf(String(first)), this.#keyOf(String(second))];
    const { sensitivity = "variant", caseFirst } = this.#options;
    const byAccent = sensitivity === "variant" || sensitivity === "accent";
    const byCase = sensitivity === "variant" || sensitivity === "case";
    return (
      order(left[0], right[0]) ||
      (byAccent ? order(left[1], right[1]) : 0) ||
      (byCase ? (caseFirst === "upper" ? order(right[2], left[2]) : order(left[2], right[2])) : 0)
    );
  };

  resolvedOptions(): object {
    return { locale: DEFAULT_LOCALE, ...this.#options };
  }

  #keyOf(text: string): Key {
    const key = this.#keys.get(text) ?? this.#makeKey(text);
    if (this.#keys.size >= MOST_REMEMBERED) this.#keys.clear();
    this.#keys.set(text, key);
    return key;
  }

  #makeKey(text: string): Key {
    let spelled = text.normalize("NFD");
    if (this.#options.ignorePunctuation) spelled = spelled.replace(/[\p{P}\s]/gu, "");
    // A number sorts by its length first.
    if (this.#options.numeric)
      spelled = spelled.replace(/0*(\d+)/g, (_, digits) => `${digits.length}`.padStart(3, "0") + digits);
    const lower = spelled.toLowerCase().replace(/[ßæœøłđ]/g, (letter) => LIGATURES[letter]);
    const letters = lower.replace(/\p{M}/gu, "").replace(/[^a-z\d]/gu, (unit) => {
      if (SYMBOLS.includes(unit)) return rank(SYMBOLS, unit);
      // Other signs and emoji come after ASCII's, and before the digits.
      return /[\p{L}\p{N}]/u.test(unit) ? unit : `/${unit}`;
    });
    const accents = lower
      .replace(/\P{M}/gu, "\x01")
      .replace(/\p{M}/gu, (mark) => (ACCENTS.includes(mark) ? rank(ACCENTS, mark) : mark));
    return [
      letters,
      accents,
      spelled
        .replace(/\p{M}/gu, "")
        .replace(/\P{Lu}/gu, "0")
        .replace(/\p{Lu}/gu, "1"),
    ];
  }
}
