// The engine has no locale data. These are the conventions that extensions ask for most: the
// default, and those that are named only to get a 24-hour clock or an ISO date.

import { notAvailable } from "../support/missing.ts";

export type Locales = string | readonly string[] | undefined;
export type Locale = "en-US" | "en-GB" | "en-CA" | "sv-SE";

export const DEFAULT_LOCALE = "en-US";

const ALIASES: Record<string, string> = { default: DEFAULT_LOCALE, en: DEFAULT_LOCALE, sv: "sv-SE" };

/** The first of `locales` that `what` supports. Another language's text would be a wrong answer. */
export function chooseLocale(
  what: string,
  locales: Locales,
  supported: Locale[] = ["en-US", "en-GB", "en-CA"],
): Locale {
  const wanted = [locales ?? []].flat().map((tag) => (ALIASES[tag] ?? String(tag)).toLowerCase());
  if (wanted.length === 0) return DEFAULT_LOCALE;
  const [found] = wanted.flatMap((tag) => supported.filter((locale) => locale.toLowerCase() === tag));
  if (!found) throw notAvailable(`${what} for the locale ${locales}`, `it has ${supported.join(", ")}`);
  return found;
}
