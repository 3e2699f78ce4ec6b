// A client for `carrel serve`.

export type { Agent, QueuedTurn, Recovery } from "./agent.ts";
export { CarrelError, type ErrorKind } from "./error.ts";
export type { Extension } from "./extension.ts";
export { type Configured, type ConfiguredOptions, Host, type HostOptions } from "./host.ts";
export type { ReplaceOptions, Session, SessionOptions } from "./session.ts";
export type { Turn } from "./turn.ts";
export type * from "./types.ts";
