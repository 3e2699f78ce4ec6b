// What `console.table` shows.

import { inspect } from "node-inspect-extracted";
import { requireArray } from "../support/errors.ts";

type Column = [heading: string, cells: (string | undefined)[]];

const WIDE =
  /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}\p{Emoji_Presentation}]/gu;

const isObject = (value: unknown): value is object => Object(value) === value;
const widthOf = (text: string): number => [...text].length + (text.match(WIDE)?.length ?? 0);

function show(value: unknown): string {
  const isLarge = isObject(value) && !Array.isArray(value) && Object.keys(value).length > 2;
  return inspect(value, {
    depth: isLarge ? -1 : 0,
    maxArrayLength: 3,
    breakLength: Number.POSITIVE_INFINITY,
  });
}

function columnsOf(data: object, names: readonly string[] | undefined): Column[] {
  if (data instanceof Map || data instanceof Set) {
    const values: Column = ["Values", Array.from(data.values(), show)];
    const index: Column = ["(iteration index)", values[1].map((_, row) => String(row))];
    return data instanceof Map ? [index, ["Key", Array.from(data.keys(), show)], values] : [index, values];
  }
  const rows = Object.values(data);
  const keys = Object.keys(
    Object.fromEntries((names ?? rows.filter(isObject).flatMap(Object.keys)).map((key) => [key, 0])),
  );
  const cellsFor = (key: string): Column[1] =>
    rows.map((row) => (isObject(row) && Object.hasOwn(row, key) ? show(Reflect.get(row, key)) : undefined));
  const columns: Column[] = [
    ["(index)", Object.keys(data)],
    ...keys.map((key): Column => [key, cellsFor(key)]),
  ];
  if (!names && !rows.every(isObject))
    columns.push(["Values", rows.map((row) => (isObject(row) ? undefined : show(row)))]);
  return columns;
}

/** What cannot be a table is given back. */
export function drawTable(data: unknown, names?: string[]): unknown {
  if (names !== undefined) requireArray("properties", names);
  if (typeof data !== "object" || data === null) return data;
  const columns = columnsOf(data, names).map(([heading, cells]) => [
    heading,
    ...cells.map((cell) => cell ?? ""),
  ]);
  const widths = columns.map((cells) => cells.reduce((most, cell) => Math.max(most, widthOf(cell)), 0));
  const rule = ([left, middle, right]: string): string =>
    left + widths.map((width) => "─".repeat(width + 2)).join(middle) + right;
  const [heading, ...rows] = columns[0].map((_, row) => {
    const cells = columns.map(
      (column, index) => column[row] + " ".repeat(widths[index] - widthOf(column[row])),
    );
    return `│ ${cells.join(" │ ")} │`;
  });
  return [rule("┌┬┐"), heading, rule("├┼┤"), ...rows, rule("└┴┘")].join("\n");
}
