import type { TimeZone } from "carrel:extension/environment@1.0.0";
import { refuseOptions } from "../support/missing.ts";
import { gmtOffset, zoneAt } from "../support/time-zone.ts";
import { chooseLocale, type Locale, type Locales } from "./locale.ts";

type Options = Intl.DateTimeFormatOptions;
type Field = keyof typeof FIELDS;
export type Parts = "date" | "time" | "both";

const WHAT = "Intl.DateTimeFormat";
const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const DATE_FIELDS = ["weekday", "year", "month", "day"] as const;
const TIME_FIELDS = ["hour", "minute", "second", "fractionalSecondDigits"] as const;

/** The letter of each field in a pattern. */
const FIELDS = {
  E: "weekday",
  y: "year",
  M: "month",
  d: "day",
  h: "hour",
  m: "minute",
  s: "second",
  S: "fractionalSecond",
  a: "dayPeriod",
  z: "timeZoneName",
} as const;

const DATE_STYLES: Record<string, Options> = {
  full: { weekday: "long", year: "numeric", month: "long", day: "numeric" },
  long: { year: "numeric", month: "long", day: "numeric" },
  medium: { year: "numeric", month: "short", day: "numeric" },
  short: { year: "numeric", month: "numeric", day: "numeric" },
};
const TIME_STYLES: Record<string, Options> = {
  full: { hour: "numeric", minute: "2-digit", second: "2-digit", timeZoneName: "long" },
  long: { hour: "numeric", minute: "2-digit", second: "2-digit", timeZoneName: "short" },
  medium: { hour: "numeric", minute: "2-digit", second: "2-digit" },
  short: { hour: "numeric", minute: "2-digit" },
};

const hasAny = (options: Options, names: readonly (keyof Options)[]): boolean =>
  names.some((name) => options[name] !== undefined);

/** Adds the fields that `toLocaleString` and its two siblings show unasked. */
export function withDefaults(options: Options = {}, parts: Parts, deciding: Parts = parts): Options {
  const decidesDate = deciding !== "time" && hasAny(options, DATE_FIELDS);
  const decidesTime = deciding !== "date" && hasAny(options, TIME_FIELDS);
  if (decidesDate || decidesTime || options.dateStyle || options.timeStyle) return options;
  return {
    ...options,
    ...(parts !== "time" && DATE_STYLES.short),
    ...(parts !== "date" && TIME_STYLES.medium),
  };
}

function named(name: string, width: string | undefined): string {
  return width === "long" ? name : name.slice(0, width === "narrow" ? 1 : 3);
}

/** The abbreviations that each locale's readers know. Other zones are shown by their offset. */
const FAMILIAR_ZONES: Record<Locale, RegExp> = {
  "en-US": /^(America|US|Pacific\/Honolulu).* (AK|[ACEHMP])[SD]T$/,
  "en-CA": /^(America|Canada).* (AK|[ACEMNP])[SD]T$/,
  "en-GB": /^Europe.* (GMT|BST|[CEW]ES?T)$/,
  "sv-SE": /^Europe.* [CEW]ES?T$/,
};

function zoneName({ name, abbreviation, offsetSeconds }: TimeZone, style: string, locale: Locale): string {
  if (abbreviation === "UTC" && style === "long") return "Coordinated Universal Time";
  const isFamiliar = abbreviation === "UTC" || FAMILIAR_ZONES[locale].test(`${name} ${abbreviation}`);
  if (isFamiliar && style === "short") return abbreviation;
  const offset = gmtOffset(offsetSeconds, ":");
  return style.startsWith("long") ? offset : offset.replace(/(?<=[+-])0|:00$/g, "");
}

export class DateTimeFormat {
  readonly #locale: Locale;
  readonly #options: Options;
  readonly #twelveHours: boolean;
  readonly #hasMonthName: boolean;

  constructor(locales?: Locales, given: Options = {}) {
    refuseOptions(WHAT, given, ["era", "dayPeriod", "calendar"]);
    // An unknown zone fails here, rather than when a date is formatted.
    if (given.timeZone !== undefined) zoneAt(0, given.timeZone);
    const options = {
      ...withDefaults(given, "date", "both"),
      ...DATE_STYLES[given.dateStyle ?? ""],
      ...TIME_STYLES[given.timeStyle ?? ""],
    };
    this.#hasMonthName = ["long", "short", "narrow"].includes(options.month ?? "");
    const hasWords = this.#hasMonthName || options.weekday || options.hour12;
    this.#locale = chooseLocale(WHAT, locales, hasWords ? undefined : ["en-US", "en-GB", "en-CA", "sv-SE"]);
    if (given.dateStyle === "short" && this.#locale === "en-US") options.year = "2-digit";
    this.#options = options;
    this.#twelveHours =
      options.hour12 ?? (options.hourCycle ? /^h1/.test(options.hourCycle) : /US|CA/.test(this.#locale));
  }

  readonly format = (date?: Date | number): string => {
    const parts = this.formatToParts(date);
    return parts.map(({ value }) => value).join("");
  };

  formatToParts(given: Date | number = Date.now()): { type: string; value: string }[] {
    const time = new Date(given).getTime();
    if (Number.isNaN(time)) throw new RangeError("Invalid time value");
    const zone = zoneAt(time, this.#options.timeZone);
    const local = new Date(time + zone.offsetSeconds * 1000);
    return this.#pattern()
      .split(/(%\w)/)
      .filter(Boolean)
      .map((piece) => {
        const field = piece[1] as Field;
        return piece[0] === "%"
          ? { type: FIELDS[field], value: this.#show(field, local, zone) }
          : { type: "literal", value: piece };
      });
  }

  resolvedOptions(): object {
    return {
      locale: this.#locale,
      calendar: "gregory",
      numberingSystem: "latn",
      ...this.#options,
      timeZone: zoneAt(0, this.#options.timeZone).name ?? undefined,
    };
  }

  #datePattern(): string {
    const { weekday, year, month, day } = this.#options;
    const [y, M, d] = [year && "%y", month && "%M", day && "%d"];
    const join = (separator: string, ...pieces: (string | undefined)[]): string =>
      pieces.filter(Boolean).join(separator);
    const british = this.#locale === "en-GB";
    let date: string;
    if (this.#hasMonthName) date = british ? join(" ", d, M, y) : join(d ? ", " : " ", join(" ", M, d), y);
    else if (this.#locale === "en-US") date = join("/", M, d, y);
    else date = british ? join("/", d, M, y) : join("-", y, M, d);
    return join(british && this.#hasMonthName && !year ? " " : ", ", weekday && "%E", date);
  }

  #pattern(): string {
    const { hour, minute, second, fractionalSecondDigits, timeZoneName, month } = this.#options;
    const clock =
      [hour && "%h", minute && "%m", second && "%s"].filter(Boolean).join(":") +
      (fractionalSecondDigits ? ".%S" : "");
    const time = [clock, hour && this.#twelveHours && "%a", timeZoneName && "%z"].filter(Boolean).join(" ");
    const onlyWeekday = !hasAny(this.#options, ["year", "month", "day"]);
    const between = this.#locale === "sv-SE" || onlyWeekday ? " " : month === "long" ? " at " : ", ";
    return [this.#datePattern(), time].filter(Boolean).join(between);
  }

  /** The UTC fields of `date` are the local ones. */
  #show(field: Field, date: Date, zone: TimeZone): string {
    const options = this.#options;
    const number = (value: number, padded: unknown): string => String(value).padStart(padded ? 2 : 1, "0");
    const padsDate =
      this.#locale !== "en-US" && !this.#hasMonthName && options.month && (options.day || options.year);
    const hours = date.getUTCHours();
    switch (field) {
      case "E":
        return named(WEEKDAYS[date.getUTCDay()], options.weekday);
      case "y":
        return options.year === "2-digit"
          ? number(date.getUTCFullYear() % 100, true)
          : String(date.getUTCFullYear());
      case "M": {
        if (!this.#hasMonthName)
          return number(date.getUTCMonth() + 1, options.month === "2-digit" || padsDate);
        const name = named(MONTHS[date.getUTCMonth()], options.month);
        return name === "Sep" && this.#locale === "en-GB" ? "Sept" : name;
      }
      case "d":
        return number(date.getUTCDate(), options.day === "2-digit" || padsDate);
      case "h":
        return this.#twelveHours ? number(hours % 12 || 12, options.hour === "2-digit") : number(hours, true);
      case "m":
        return number(date.getUTCMinutes(), options.hour || options.second);
      case "s":
        return number(date.getUTCSeconds(), options.minute);
      case "S":
        return String(date.getUTCMilliseconds()).padStart(3, "0").slice(0, options.fractionalSecondDigits);
      case "a": {
        const half = hours < 12 ? "a" : "p";
        return this.#locale === "en-US"
          ? `${half.toUpperCase()}M`
          : this.#locale === "en-CA"
            ? `${half}.m.`
            : `${half}m`;
      }
      case "z":
        return zoneName(zone, options.timeZoneName ?? "short", this.#locale);
    }
  }
}
