// Plurals, lists and relative times, in English.

import { chooseLocale, type Locales } from "./locale.ts";
import { NumberFormat } from "./numbers.ts";

export class PluralRules {
  readonly #ordinal: boolean;

  constructor(locales?: Locales, options?: Intl.PluralRulesOptions) {
    chooseLocale("Intl.PluralRules", locales);
    this.#ordinal = options?.type === "ordinal";
  }

  select(given: number): string {
    const value = Math.abs(given);
    if (!this.#ordinal) return value === 1 ? "one" : "other";
    return (Math.floor((value % 100) / 10) !== 1 && ["", "one", "two", "few"][value % 10]) || "other";
  }
}

export class ListFormat {
  readonly #word: string;
  readonly #separator: string;

  constructor(locales?: Locales, { type = "conjunction", style = "long" }: Intl.ListFormatOptions = {}) {
    chooseLocale("Intl.ListFormat", locales, ["en-US"]);
    this.#word =
      type === "disjunction"
        ? "or "
        : type === "unit"
          ? ""
          : { long: "and ", short: "& ", narrow: "" }[style];
    this.#separator = type === "unit" && style === "narrow" ? " " : ", ";
  }

  format(list: Iterable<string>): string {
    const items = [...list];
    if (items.length < 2) return items.join("");
    const last = this.#word + items.pop();
    return [...items, last].join(items.length === 1 && this.#word ? " " : this.#separator);
  }
}

/** Each unit's short form, singular and plural, and its narrow one. */
const UNITS: Record<string, string[]> = {
  second: ["sec.", "sec.", "s"],
  minute: ["min.", "min.", "m"],
  hour: ["hr.", "hr.", "h"],
  day: ["day", "days", "d"],
  week: ["wk.", "wk.", "w"],
  month: ["mo.", "mo.", "mo"],
  quarter: ["qtr.", "qtrs.", "q"],
  year: ["yr.", "yr.", "y"],
};

export class RelativeTimeFormat {
  readonly #options: Intl.RelativeTimeFormatOptions;

  constructor(locales?: Locales, options: Intl.RelativeTimeFormatOptions = {}) {
    chooseLocale("Intl.RelativeTimeFormat", locales, ["en-US"]);
    this.#options = options;
  }

  format(value: number, givenUnit: string): string {
    const unit = givenUnit.replace(/s$/, "");
    if (!Object.hasOwn(UNITS, unit))
      throw new RangeError(`Invalid unit argument for format() '${givenUnit}'`);
    const { numeric, style = "long" } = this.#options;
    const [one, many, narrow] = style === "long" ? [unit, `${unit}s`] : UNITS[unit];
    const phrase = numeric === "auto" && phrasesOf(unit, one)[value + 1];
    if (phrase) return phrase;
    const size = Math.abs(value);
    const amount =
      new NumberFormat().format(size) + (style === "narrow" ? narrow : ` ${size === 1 ? one : many}`);
    return value < 0 || Object.is(value, -0) ? `${amount} ago` : `in ${amount}`;
  }
}

/** What English says for -1, 0 and 1 of a unit, where it has a phrase. */
function phrasesOf(unit: string, name: string): string[] {
  if (unit === "day") return ["yesterday", "today", "tomorrow"];
  if (unit === "second") return ["", "now"];
  return unit === "minute" || unit === "hour"
    ? ["", `this ${unit}`]
    : [`last ${name}`, `this ${name}`, `next ${name}`];
}
