// Each script's default export is its cases: functions whose results Node and the sandbox must share.

import children from "./children.js";
import connections from "./connections.js";
import crypto from "./crypto.js";
import dates from "./dates.js";
import eventLoop from "./event-loop.js";
import fileAccess from "./file-access.js";
import files from "./files.js";
import intl from "./intl.js";
import network from "./network.js";
import paths from "./paths.js";
import servers from "./servers.js";
import streams from "./streams.js";
import system from "./system.js";
import text from "./text.js";
import utilities from "./utilities.js";
import webSockets from "./web-sockets.js";

export const SCRIPTS = {
  files,
  fileAccess,
  children,
  network,
  servers,
  connections,
  webSockets,
  eventLoop,
  streams,
  paths,
  system,
  text,
  crypto,
  utilities,
  intl,
  dates,
};

const PATIENCE_MS = 60_000;

/** Keeps the differences that JSON would lose. */
function spelledOut(key) {
  const value = this[key];
  if (
    value === undefined ||
    typeof value === "bigint" ||
    (typeof value === "number" && !Number.isFinite(value))
  ) {
    return `<${typeof value} ${value}>`;
  }
  if (ArrayBuffer.isView(value))
    return `<${Buffer.isBuffer(value) ? "Buffer" : value.constructor.name} ${value.join(" ")}>`;
  return value instanceof Error ? { name: value.name, code: value.code } : value;
}

/** The result as JSON. A case that throws has failed, even if it does so on both sides. */
export async function play(work) {
  let timer;
  const late = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error("the case never ended")), PATIENCE_MS);
  });
  try {
    return JSON.stringify({ value: await Promise.race([work(), late]) }, spelledOut);
  } catch (error) {
    return JSON.stringify({ threw: error?.stack ?? String(error) });
  } finally {
    clearTimeout(timer);
  }
}
