import { DateTimeFormat, type Parts, withDefaults } from "../intl/dates.ts";
import type { Locales } from "../intl/locale.ts";
import { NumberFormat } from "../intl/numbers.ts";
import { provide } from "../support/globals.ts";

function dateMethod(parts: Parts) {
  return function (this: Date, locales?: Locales, options?: Intl.DateTimeFormatOptions): string {
    if (Number.isNaN(this.getTime())) return "Invalid Date";
    return new DateTimeFormat(locales, withDefaults(options, parts)).format(this);
  };
}

function numberMethod(this: number | bigint, locales?: Locales, options?: Intl.NumberFormatOptions): string {
  return new NumberFormat(locales, options).format(this.valueOf());
}

provide(
  {
    toLocaleString: dateMethod("both"),
    toLocaleDateString: dateMethod("date"),
    toLocaleTimeString: dateMethod("time"),
  },
  Date.prototype,
);
provide({ toLocaleString: numberMethod }, Number.prototype);
provide({ toLocaleString: numberMethod }, BigInt.prototype);
