const DATES = [new Date("2026-03-07T09:05:03.040Z"), new Date("1999-12-25T23:59:00Z")];
const NUMBERS = [
  0,
  -0.0004,
  1.005,
  12.5,
  999.9995,
  1234,
  -98_765.4321,
  999_999,
  1_500_000,
  1e21,
  Number.NaN,
  123_456_789_012_345_678n,
];
const WORDS = [
  "b",
  "A",
  "a",
  "B",
  "é",
  "e",
  "E",
  "f",
  "ê",
  "a10",
  "a2",
  "a02",
  "_x",
  "-x",
  ".x",
  "x y",
  "xy",
  "x_y",
  "1",
  "",
  "Zebra",
  "straße",
  "strasse",
  "😀",
  "README.md",
  "readme.md",
];

const DATE_OPTIONS = [
  undefined,
  { month: "short", day: "numeric" },
  { year: "numeric", month: "long" },
  { weekday: "long", year: "numeric", month: "long", day: "numeric" },
  { weekday: "short", month: "short", day: "numeric", hour: "numeric", minute: "2-digit" },
  { year: "2-digit", month: "2-digit", day: "2-digit" },
  { hour: "2-digit", minute: "2-digit" },
  {
    hour: "2-digit",
    minute: "2-digit",
    second: "2-digit",
    hour12: false,
    timeZone: "UTC",
    timeZoneName: "short",
  },
  { weekday: "short" },
  { dateStyle: "medium", timeStyle: "short" },
  { dateStyle: "long", timeStyle: "medium" },
  { dateStyle: "short" },
];
const NUMBER_OPTIONS = [
  undefined,
  { maximumFractionDigits: 2 },
  { minimumFractionDigits: 2, useGrouping: false },
  { maximumSignificantDigits: 3, signDisplay: "exceptZero" },
  { style: "percent" },
  { style: "currency", currency: "USD" },
  { style: "currency", currency: "EUR", maximumFractionDigits: 4 },
  { notation: "compact" },
  { notation: "compact", compactDisplay: "long", maximumFractionDigits: 1 },
];

/** Releases of Node differ in the space that comes before AM and PM. */
const spaced = (text) => text.replaceAll("\u202f", " ");

export default {
  "dates are formatted": () =>
    DATE_OPTIONS.map((options) =>
      DATES.map((date) => spaced(new Intl.DateTimeFormat("en-US", options).format(date))),
    ),
  "the methods of Date add their own fields": () =>
    ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"].map((method) => [
      [undefined, "en-GB", "en-CA", "sv-SE"].map((locale) =>
        DATES.map((date) => spaced(date[method](locale))),
      ),
      [{ month: "short" }, { hour: "2-digit", minute: "2-digit" }, { hour12: false }].map((options) =>
        spaced(DATES[0][method]([], options)),
      ),
      new Date(Number.NaN)[method](),
    ]),
  "a date has parts and a zone": () => [
    Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric" }).formatToParts(DATES[0]),
    Intl.DateTimeFormat().resolvedOptions().timeZone,
  ],
  "numbers are formatted": () =>
    NUMBER_OPTIONS.map((options) => NUMBERS.map((value) => value.toLocaleString("en-US", options))),
  "text is sorted": () => [
    WORDS.toSorted((left, right) => left.localeCompare(right)),
    [{ numeric: true }, { sensitivity: "base" }, { sensitivity: "accent" }, { caseFirst: "upper" }].map(
      (options) => WORDS.toSorted(new Intl.Collator("en", options).compare),
    ),
    Array.from({ length: 95 }, (_, index) => String.fromCharCode(32 + index))
      .sort(new Intl.Collator().compare)
      .join(""),
  ],
  "text is segmented": () =>
    ["grapheme", "word"].map((granularity) =>
      Array.from(
        new Intl.Segmenter(undefined, { granularity }).segment("It's e\u0301, 3.14  👨‍👩‍👧🇫🇷 a_b-c\r\n"),
        ({ segment, index, isWordLike }) => [segment, index, isWordLike],
      ),
    ),
  "phrases are English": () => [
    ["long", "short", "narrow"].map((style) =>
      ["second", "hours", "day", "month"].map((unit) =>
        [-1000, -1, 0, 1, 2.5].map((value) =>
          new Intl.RelativeTimeFormat("en", { style, numeric: "auto" }).format(value, unit),
        ),
      ),
    ),
    ["conjunction", "disjunction", "unit"].map((type) =>
      [[], ["a"], ["a", "b"], ["a", "b", "c"]].map((list) =>
        new Intl.ListFormat("en", { type }).format(list),
      ),
    ),
    ["cardinal", "ordinal"].map((type) =>
      [0, 1, 2, 3, 11, 22, 113].map((value) => new Intl.PluralRules("en", { type }).select(value)),
    ),
  ],
};
