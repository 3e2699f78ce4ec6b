// Converts between Pi's text and image parts and the shapes in which OpenCode holds the same.

import { randomUUID } from "node:crypto";
import type { Fields } from "../types.ts";
import type { FilePart, Place } from "./api.ts";

export function textPart(text: string): Fields {
  return { type: "text", text };
}

export function textOf(content: Fields[]): string {
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

/** Pi has no other part for bytes, so a PDF is an image too. A filter can then see it and remove it. */
export function imageOf({ mime, url }: FilePart): Fields {
  return { type: "image", mimeType: mime, data: url.slice(url.indexOf(",") + 1) };
}

export function contentOf(text: string, files: FilePart[] = []): Fields[] {
  return [textPart(text), ...files.map(imageOf)];
}

export function filesOf(content: Fields[], { sessionID, messageID }: Place): FilePart[] {
  return content
    .filter((part) => part.type === "image")
    .map(({ mimeType, data }) => ({
      type: "file",
      id: newPartId(),
      sessionID,
      messageID,
      mime: String(mimeType),
      url: `data:${mimeType};base64,${data}`,
    }));
}

/** OpenCode sorts parts by id, and its own go on with a hexadecimal time. So this one comes after them. */
export function newPartId(): string {
  return `prt_x${process.hrtime.bigint().toString(16).padStart(16, "0")}${randomUUID().slice(0, 8)}`;
}

export function fromMcp(content: Fields[]): Fields[] {
  return content.flatMap((part) => {
    if (part.type === "text") return [textPart(String(part.text))];
    if (part.type === "resource_link") return [textPart(`${part.name}: ${part.uri}`)];
    if (part.type !== "resource") return [{ type: "image", mimeType: part.mimeType, data: part.data }];
    const { text, blob, mimeType = "application/octet-stream" } = part.resource as Fields;
    return [
      ...(text ? [textPart(String(text))] : []),
      ...(blob ? [{ type: "image", mimeType, data: blob }] : []),
    ];
  });
}

export function toMcp(content: Fields[]): Fields[] {
  return content.map((part) => {
    if (part.type !== "image" || String(part.mimeType).startsWith("image/")) return part;
    return { type: "resource", resource: { uri: "attachment", mimeType: part.mimeType, blob: part.data } };
  });
}

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
