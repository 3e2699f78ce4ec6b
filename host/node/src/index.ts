// A client for `carrel serve`.

export type { Agent, Dialog, Message, ModelRequest, Notice, QueuedTurn, Recovery, Request } from "./agent.ts";
export { CarrelError, type ErrorKind } from "./error.ts";
export type { Extension, ExtensionOptions } from "./extension.ts";
export { type Configured, type ConfiguredOptions, Host, type HostOptions } from "./host.ts";
export type { ReplaceOptions, Session, SessionOptions } from "./session.ts";
export type { Turn } from "./turn.ts";
export type * from "./types.ts";
