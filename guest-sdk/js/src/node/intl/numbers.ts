import { notAvailable, refuseOptions } from "../support/missing.ts";
import { chooseLocale, type Locale, type Locales } from "./locale.ts";

type Options = Intl.NumberFormatOptions;

const WHAT = "Intl.NumberFormat";
const CURRENCIES: Record<string, [symbol: string, decimals: number]> = {
  USD: ["$", 2],
  EUR: ["€", 2],
  GBP: ["£", 2],
  INR: ["₹", 2],
  CNY: ["CN¥", 2],
  JPY: ["¥", 0],
};
const SUFFIXES = {
  short: ["", "K", "M", "B", "T"],
  long: ["", " thousand", " million", " billion", " trillion"],
};

/** A number's shortest decimal digits, and how many of them come before the point. */
type Decimal = { digits: string; point: number };

function decimalOf(value: number | bigint, shift: number): Decimal {
  if (!value) return { digits: "0", point: 1 };
  if (typeof value === "bigint") return { digits: String(value), point: String(value).length + shift };
  const [mantissa, exponent] = value.toExponential().split("e");
  return { digits: mantissa.replace(".", ""), point: Number(exponent) + 1 + shift };
}

/** Rounds the digits as written, half away from zero. `toFixed` would take 1.005 down. */
function rounded({ digits, point }: Decimal, places: number): [whole: string, fraction: string] {
  const kept = point + places;
  const units =
    kept < 0 ? 0n : BigInt(digits.padEnd(kept, "0").slice(0, kept)) + (digits.charAt(kept) >= "5" ? 1n : 0n);
  if (places <= 0) return [String(units * 10n ** BigInt(-places)), ""];
  const text = String(units).padStart(places + 1, "0");
  return [text.slice(0, -places), text.slice(-places).replace(/0+$/, "")];
}

export class NumberFormat {
  readonly #locale: Locale;
  readonly #options: Options;
  readonly #symbol: string;
  readonly #decimals: [least: number, most: number];

  constructor(locales?: Locales, options: Options = {}) {
    const {
      style,
      currency = "",
      notation = "standard",
      minimumFractionDigits: least,
      maximumFractionDigits: most,
    } = options;
    this.#locale = chooseLocale(
      WHAT,
      locales,
      style === "currency" || notation === "compact" ? ["en-US"] : undefined,
    );
    this.#options = options;
    refuseOptions(WHAT, options, [
      "unit",
      "roundingMode",
      "roundingIncrement",
      "currencyDisplay",
      "currencySign",
      "minimumSignificantDigits",
    ]);
    if (notation !== "standard" && notation !== "compact")
      throw notAvailable(`The notation ${notation} of ${WHAT}`);
    const money = style === "currency" ? CURRENCIES[currency.toUpperCase()] : undefined;
    if (style === "currency" && !money) throw notAvailable(`The currency ${currency} of ${WHAT}`);
    const usualLeast = money && notation === "standard" ? money[1] : 0;
    const usualMost = money || style === "percent" || notation === "compact" ? usualLeast : 3;
    this.#symbol = money?.[0] ?? "";
    this.#decimals = [
      least ?? Math.min(usualLeast, most ?? usualLeast),
      most ?? Math.max(usualMost, least ?? 0),
    ];
  }

  readonly format = (given: unknown): string => {
    const value = typeof given === "bigint" ? given : Number(given);
    const { style, signDisplay = "auto" } = this.#options;
    const negative = value < 0 || Object.is(value, -0);
    const size = Number.isNaN(value)
      ? "NaN"
      : Math.abs(Number(value)) === Infinity
        ? "∞"
        : this.#size(negative ? -value : value);
    const isZero = !/[1-9∞]/.test(size);
    const unsigned =
      signDisplay === "never" || (isZero && (signDisplay === "exceptZero" || signDisplay === "negative"));
    const sign = unsigned
      ? ""
      : negative
        ? "-"
        : signDisplay === "always" || signDisplay === "exceptZero"
          ? "+"
          : "";
    return sign + this.#symbol + size + (style === "percent" ? "%" : "");
  };

  resolvedOptions(): object {
    const [minimumFractionDigits, maximumFractionDigits] = this.#decimals;
    return {
      locale: this.#locale,
      style: "decimal",
      ...this.#options,
      minimumFractionDigits,
      maximumFractionDigits,
    };
  }

  #round(decimal: Decimal): [whole: string, fraction: string] {
    const { notation, maximumSignificantDigits, minimumFractionDigits, maximumFractionDigits } =
      this.#options;
    if (maximumSignificantDigits) return rounded(decimal, maximumSignificantDigits - decimal.point);
    const keepsTwoDigits =
      notation === "compact" && (minimumFractionDigits ?? maximumFractionDigits) === undefined;
    return rounded(decimal, keepsTwoDigits ? Math.max(2 - decimal.point, 0) : this.#decimals[1]);
  }

  #size(value: number | bigint): string {
    const {
      style,
      notation,
      compactDisplay = "short",
      useGrouping,
      minimumIntegerDigits = 1,
      maximumSignificantDigits,
    } = this.#options;
    const { digits, point } = decimalOf(value, style === "percent" ? 2 : 0);
    const lastScale = notation === "compact" ? SUFFIXES.short.length - 1 : 0;
    let scale = Math.min(Math.max(Math.floor((point - 1) / 3), 0), lastScale);
    const scaled = (): [string, string] => this.#round({ digits, point: point - 3 * scale });
    // 999,999 rounds to 1M, not to 1000K.
    if (scale < lastScale && scaled()[0].length > 3) scale++;
    const [whole, fraction] = scaled();
    const padded = whole.padStart(minimumIntegerDigits, "0");
    const groups = useGrouping !== false && (notation !== "compact" || padded.length > 4);
    const decimals = fraction.padEnd(maximumSignificantDigits ? 0 : this.#decimals[0], "0");
    return (
      (groups ? padded.replace(/\B(?=(\d{3})+$)/g, ",") : padded) +
      (decimals && `.${decimals}`) +
      SUFFIXES[compactDisplay][scale]
    );
  }
}
