import { Collator } from "../intl/collator.ts";
import { DateTimeFormat } from "../intl/dates.ts";
import { NumberFormat } from "../intl/numbers.ts";
import { ListFormat, PluralRules, RelativeTimeFormat } from "../intl/phrases.ts";
import { Segmenter } from "../intl/segmenter.ts";
import { provide } from "../support/globals.ts";
import { missingMembers } from "../support/missing.ts";

/** The three oldest of these classes may be called without `new`. */
function callable<Class extends new () => object>(Kind: Class): Class {
  return new Proxy(Kind, { apply: (target, _, args) => Reflect.construct(target, args) });
}

provide({
  Intl: {
    Collator: callable(Collator),
    DateTimeFormat: callable(DateTimeFormat),
    NumberFormat: callable(NumberFormat),
    ListFormat,
    PluralRules,
    RelativeTimeFormat,
    Segmenter,
    ...missingMembers("Intl", "DisplayNames DurationFormat Locale getCanonicalLocales supportedValuesOf"),
  },
});
