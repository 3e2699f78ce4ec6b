// The host's `programs`, with room for children that are no processes: starting `pi` gives a subagent.

import * as host from "carrel:extension/programs@1.0.0";
import type { Context, Origin } from "carrel:extension/types@1.0.0";

export type * from "carrel:extension/programs@1.0.0";

/** A child that the SDK plays itself. */
export interface StandIn {
  nextEvent(): Promise<host.ChildEvent>;
  writeInput(data: Uint8Array): void;
  closeInput(): void;
  kill(signal: string): void;
}

/** Gives a stand-in, or calls `real` to have the host start the program. */
export type Launcher = (ctx: Context, invocation: host.Invocation, real: () => number) => StandIn | number;

/** The host counts its children from 1. */
let lastId = 0x8000_0000;
const standIns = new Map<number, StandIn>();
let launch: Launcher = (_ctx, _invocation, real) => real();

export function provideLauncher(launcher: Launcher): void {
  launch = launcher;
}

export function spawn(ctx: Context, invocation: host.Invocation): number {
  const child = launch(ctx, invocation, () => host.spawn(ctx, invocation));
  if (typeof child === "number") return child;
  standIns.set(++lastId, child);
  return lastId;
}

export function nextEvent(ctx: Context, origin: Origin, id: number): Promise<host.ChildEvent> {
  const standIn = standIns.get(id);
  if (!standIn) return host.nextEvent(ctx, origin, id);
  return standIn.nextEvent().then((event) => {
    if (event.tag === "exited") standIns.delete(id);
    return event;
  });
}

export async function writeInput(ctx: Context, origin: Origin, id: number, data: Uint8Array): Promise<void> {
  const standIn = standIns.get(id);
  if (standIn) standIn.writeInput(data);
  else await host.writeInput(ctx, origin, id, data);
}

export function closeInput(ctx: Context, id: number): void {
  const standIn = standIns.get(id);
  if (standIn) standIn.closeInput();
  else host.closeInput(ctx, id);
}

export function kill(ctx: Context, id: number, signal: string): void {
  const standIn = standIns.get(id);
  if (standIn) standIn.kill(signal);
  else host.kill(ctx, id, signal);
}
