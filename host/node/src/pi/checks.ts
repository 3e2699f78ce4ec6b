// Pi trusts what an extension gives it. A value of the wrong shape would throw inside Pi, perhaps while
// it draws, and again whenever the session is resumed.

import { stripVTControlCharacters } from "node:util";
import type { AgentToolResult, ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Fields, RegisteredTool } from "../types.ts";

type Test = (value: unknown) => boolean;
type UsageRecord = Parameters<ExtensionAPI["appendUsage"]>[0];

const isText: Test = (value) => typeof value === "string";
const isNumber: Test = (value) => typeof value === "number";
const isBoolean: Test = (value) => typeof value === "boolean";
const isObject: Test = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

function oneOf(...allowed: unknown[]): Test {
  return (value) => allowed.includes(value);
}

function optional(test: Test): Test {
  return (value) => value === undefined || test(value);
}

function listOf(test: Test): Test {
  return (value) => Array.isArray(value) && value.every(test);
}

function shaped(fields: Record<string, Test>): Test {
  return (value) =>
    isObject(value) && Object.entries(fields).every(([name, test]) => test((value as Fields)[name]));
}

const AMOUNTS = { input: isNumber, output: isNumber, cacheRead: isNumber, cacheWrite: isNumber };
const isUsage = shaped({ ...AMOUNTS, totalTokens: isNumber, cost: shaped({ ...AMOUNTS, total: isNumber }) });
const isTextPart = shaped({ type: oneOf("text"), text: isText });
const isImagePart = shaped({ type: oneOf("image"), data: isText, mimeType: isText });
const isContent = listOf((part) => isTextPart(part) || isImagePart(part));

/** The fields of a definition that an extension may set. The rest are functions, or Pi's to decide. */
const DEFINITION = {
  annotations: isObject,
  constrainedSampling: (value) => value === false || isObject(value),
  defaultActive: isBoolean,
  executionMode: oneOf("sequential", "parallel"),
  exposure: oneOf("direct", "model-only", "codemode", "deferred", "hidden"),
  namespace: shaped({
    name: isText,
    aliases: optional(listOf(isText)),
    description: optional(isText),
    instructions: optional(isText),
  }),
  outputSchema: isObject,
  promptGuidelines: listOf(isText),
  promptSnippet: isText,
} satisfies Partial<Record<keyof ToolDefinition, Test>>;

export function definitionFields({ extension, name, options }: RegisteredTool): Partial<ToolDefinition> {
  const given = Object.entries(DEFINITION).filter(([field]) => options[field] != null);
  const wrong = given.find(([field, test]) => !test(options[field]));
  if (wrong)
    throw new Error(
      `the tool \`${name}\` of \`${extension}\` is left out, because its \`${wrong[0]}\` is malformed`,
    );
  return Object.fromEntries(given.map(([field]) => [field, options[field]]));
}

/** A tool's result or progress as Pi may have it, or nothing if it is malformed. */
export function plainResult(value: unknown): AgentToolResult<unknown> | undefined {
  if (!shaped({ content: isContent, usage: optional(isUsage) })(value)) return undefined;
  const result = value as { content: Fields[] };
  return { ...result, content: plainContent(result.content) } as unknown as AgentToolResult<unknown>;
}

export function usageRecord(record: Fields): UsageRecord {
  if (
    shaped({ kind: isText, provider: isText, model: isText, usage: isUsage, note: optional(isText) })(record)
  )
    return record as UsageRecord;
  throw new Error("a usage record needs `kind`, `provider`, `model`, and `usage` in Pi's shape");
}

/** Without control sequences, which Pi would pass to the terminal when it or the model repeats the text. */
export function plainText(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\r\t]/gu, "");
}

/** Whether `plainContent` would change it. */
export function hasControls(content: unknown): boolean {
  if (typeof content === "string") return plainText(content) !== content;
  return Array.isArray(content) && content.some((part) => isTextPart(part) && hasControls(part.text));
}

export function plainContent(content: string | Fields[]): string | Fields[] {
  if (typeof content === "string") return plainText(content);
  if (!isContent(content)) throw new Error("a message's content must be a string, or text and image parts");
  return content.map((part) =>
    part.type === "text" ? { ...part, text: plainText(part.text as string) } : part,
  );
}
