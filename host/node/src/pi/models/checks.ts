// What a provider in the sandbox gives, in the shapes that Pi relies on and with no control sequences.

import type { AnyModel, AssistantMessage, AuthEvent, AuthPrompt } from "@earendil-works/pi-ai";
import type { Delta } from "../../generated/deltas.ts";
import type { Fields } from "../../types.ts";
import { plainText, usageRecord } from "../checks.ts";

/** No client of Pi's has this name, so nothing in the agent can send a request for such a model itself. */
const API = "carrel";

const STOP_REASONS = ["pending", "stop", "length", "toolUse", "error", "aborted"];
const DELTA_TYPE = /^(start|done|error|(text|thinking|toolcall)_(start|delta|end))$/;

export function fieldsOf(value: unknown, what: string): Fields {
  if (typeof value === "object" && value !== null && !Array.isArray(value)) return value as Fields;
  throw new Error(`${what} must be an object`);
}

export function textOf(value: unknown, what: string): string {
  if (typeof value === "string") return plainText(value);
  throw new Error(`${what} must be text`);
}

export function lineOf(value: unknown, what: string): string {
  return textOf(value, what).replace(/\s+/g, " ");
}

export function listOf(value: unknown, what: string): unknown[] {
  if (Array.isArray(value)) return value;
  throw new Error(`${what} must be a list`);
}

export function numberOr(value: unknown, otherwise: number): number {
  return typeof value === "number" && value >= 0 ? value : otherwise;
}

/** The fields that are no objects, such as signatures and ids. */
function scalars(fields: Fields): Fields {
  const kept = Object.entries(fields).filter(([, value]) => typeof value !== "object");
  return Object.fromEntries(
    kept.map(([name, value]) => [name, typeof value === "string" ? plainText(value) : value]),
  );
}

export function checkedModel(provider: string, value: unknown): AnyModel {
  const given = fieldsOf(value, "a model");
  const id = lineOf(given.id, "a model's `id`");
  const cost = fieldsOf(given.cost ?? {}, `the \`cost\` of \`${id}\``);
  const kinds = (list: unknown): unknown[] =>
    listOf(list ?? ["text"], `the \`input\` or \`output\` of \`${id}\``).filter(
      (kind) => typeof kind === "string",
    );
  const price = (name: string): [string, number] => [name, numberOr(cost[name], 0)];
  return {
    ...(given.type === "image" || given.type === "classifier" ? { type: given.type } : {}),
    ...(given.output ? { output: kinds(given.output) } : {}),
    ...(given.thinkingLevelMap
      ? { thinkingLevelMap: fieldsOf(given.thinkingLevelMap, "`thinkingLevelMap`") }
      : {}),
    id,
    name: lineOf(given.name ?? id, `the \`name\` of \`${id}\``),
    api: API,
    provider,
    baseUrl: "",
    reasoning: given.reasoning === true,
    input: kinds(given.input),
    cost: Object.fromEntries(["input", "output", "cacheRead", "cacheWrite"].map(price)),
    contextWindow: numberOr(given.contextWindow, 0),
    maxTokens: numberOr(given.maxTokens, 0),
  } as unknown as AnyModel;
}

function checkedPart(value: unknown): Delta["part"] {
  const given = fieldsOf(value, "a part of an answer");
  const { type } = given;
  if (type === "text" || type === "thinking")
    return {
      ...scalars(given),
      [type]: textOf(given[type], `a part's \`${type}\``),
    } as unknown as Delta["part"];
  if (type !== "toolCall") throw new Error("a part of an answer must be text, thinking or a tool call");
  return {
    ...scalars(given),
    type,
    id: lineOf(given.id, "a tool call's `id`"),
    name: lineOf(given.name, "a tool call's `name`"),
    arguments: fieldsOf(given.arguments, "a tool call's `arguments`") as never,
  };
}

/** It is from `model`, whatever it says. */
function checkedMessage(value: unknown, model: AnyModel): AssistantMessage {
  const given = fieldsOf(value, "an answer");
  if (!STOP_REASONS.includes(given.stopReason as string))
    throw new Error(`an answer's \`stopReason\` must be one of ${STOP_REASONS.join(", ")}`);
  const from = { provider: model.provider, model: model.id };
  return {
    ...scalars(given),
    ...from,
    role: "assistant",
    api: lineOf(given.api, "an answer's `api`"),
    content: listOf(given.content, "an answer's `content`").map(checkedPart),
    usage: usageRecord({ ...from, kind: "answer", usage: given.usage }).usage,
    ...(given.errorMessage == null ? {} : { errorMessage: textOf(given.errorMessage, "`errorMessage`") }),
    timestamp: numberOr(given.timestamp, Date.now()),
  } as AssistantMessage;
}

export function checkedDelta(value: unknown, model: AnyModel): Delta {
  const { type, contentIndex, delta, part, message } = fieldsOf(value, "a delta");
  if (typeof type !== "string" || !DELTA_TYPE.test(type)) throw new Error("a delta's `type` is unknown");
  const known = { type: type as Delta["type"] };
  if (!type.includes("_")) return { ...known, message: checkedMessage(message, model) };
  const placed = { ...known, contentIndex: Number.isInteger(contentIndex) ? (contentIndex as number) : -1 };
  return type.endsWith("_delta")
    ? { ...placed, delta: textOf(delta, "a delta") }
    : { ...placed, part: checkedPart(part) };
}

/** Pi hands it to the system's opener, which would take a file or another scheme as well. */
function webAddress(value: unknown): string {
  const text = lineOf(value, "an address");
  if (!/^https?:\/\//.test(text)) throw new Error("a sign-in's address must begin with http:// or https://");
  return new URL(text).href;
}

export function checkedPrompt(extension: string, value: unknown): AuthPrompt {
  const { type, message, placeholder, options } = fieldsOf(value, "a prompt");
  const labelled = `[${extension}] ${textOf(message, "a prompt's `message`")}`;
  if (type === "text" || type === "secret" || type === "manual_code")
    return {
      type,
      message: labelled,
      placeholder: placeholder ? lineOf(placeholder, "`placeholder`") : undefined,
    };
  const option = (each: unknown): { id: string; label: string } => {
    const { id, label } = fieldsOf(each, "an option");
    return { id: lineOf(id, "an option's `id`"), label: lineOf(label, "an option's `label`") };
  };
  return { type: "select", message: labelled, options: listOf(options, "a prompt's `options`").map(option) };
}

export function checkedNotice(extension: string, value: unknown): AuthEvent {
  const { type, url, instructions, userCode, verificationUri, message, links } = fieldsOf(value, "a notice");
  const labelled = (text: unknown): string => `[${extension}] ${textOf(text, "a notice's text")}`;
  if (type === "auth_url")
    return { type, url: webAddress(url), instructions: instructions ? labelled(instructions) : undefined };
  if (type === "device_code")
    return { type, userCode: lineOf(userCode, "`userCode`"), verificationUri: webAddress(verificationUri) };
  if (type !== "info") return { type: "progress", message: labelled(message) };
  const link = (each: unknown): { url: string } => ({ url: webAddress(fieldsOf(each, "a link").url) });
  return { type, message: labelled(message), links: listOf(links ?? [], "`links`").map(link) };
}
