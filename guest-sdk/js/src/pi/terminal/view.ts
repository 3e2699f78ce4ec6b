// A component that the agent shows, and when it is drawn.

import type { Component } from "@earendil-works/pi-tui";
import { frameOf } from "./frame.ts";
import { attempt, call, description, sdk, type ViewEvent } from "./host.ts";

export type Disposable = Component & { dispose?(): void };

/** As often as Pi draws. */
const FRAME_MS = 16;

/** Those that the extension has opened, oldest first. */
export const views = new Map<number, View>();
const stale = new Set<Surface>();
let lastView = 0;
let lastDrawn = 0;
let isHearing = false;
let isScheduled = false;

/** Draws all that is out of date. */
export function flush(): void {
  const surfaces = [...stale];
  stale.clear();
  if (surfaces.length > 0) lastDrawn = performance.now();
  for (const surface of surfaces) surface.draw();
}

function flushSoon(): void {
  if (isScheduled) return;
  isScheduled = true;
  setTimeout(
    () => {
      isScheduled = false;
      flush();
    },
    Math.max(0, lastDrawn + FRAME_MS - performance.now()),
  );
}

/** In Pi it redraws everything, and extensions rely on that. */
export function requestRender(): void {
  for (const view of views.values()) view.expire();
}

/** Runs `work`, and then draws what it has changed with no wait. */
export function drawingAfter(work: () => void): void {
  isHearing = true;
  try {
    work();
  } finally {
    isHearing = false;
    flush();
  }
}

/** A view or a row. */
export abstract class Surface {
  readonly id: number;
  component: Disposable | undefined;
  width: number | undefined;
  /** What the agent has. */
  protected sent: readonly string[] | undefined;

  constructor(id: number) {
    this.id = id;
  }

  /** In Pi, an error in `render` ends the process. */
  protected abstract failed(error: unknown): void;

  expire(): void {
    if (!this.component) return;
    stale.add(this);
    if (!isHearing) flushSoon();
  }

  draw(): void {
    const { component, width, sent } = this;
    if (!component || width === undefined) return;
    try {
      const rendered = component.render(width);
      if (sent?.length === rendered.length && rendered.every((line, index) => line === sent[index])) return;
      this.sent = [...rendered];
      call(sdk.terminal.draw, this.id, ...frameOf(rendered, component));
    } catch (error) {
      this.failed(error);
    }
  }
}

export class View extends Surface {
  isFocused = false;
  /** A part of the component to which the extension has given the keys. */
  delegate: Component | undefined;

  constructor(component?: Disposable) {
    super(++lastView);
    this.component = component;
  }

  get isOpen(): boolean {
    return views.has(this.id);
  }

  open(kind: { type: string } & Record<string, unknown>, hostFunction = sdk.terminal.open): void {
    call(hostFunction, this.id, JSON.stringify(kind));
    views.set(this.id, this);
    // All but an overlay are as wide as the terminal, and need not wait to be told so.
    if (kind.type === "overlay" || !this.component) return;
    this.width = description().columns;
    stale.add(this);
    queueMicrotask(flush);
  }

  /** As `open` for a view that needs `ui.keys`. Without that grant the user is told, and the rest goes on. */
  openInput(kind: { type: string } & Record<string, unknown>): boolean {
    try {
      this.open(kind, sdk.terminal.openInput);
    } catch (error) {
      if (!sdk.isRefusal(error, "denied")) throw error;
    }
    return this.isOpen;
  }

  report(report: object): void {
    if (this.isOpen) call(sdk.terminal.reportInput, this.id, JSON.stringify(report));
  }

  close(): void {
    if (!this.isOpen) return;
    attempt(() => call(sdk.terminal.close, this.id));
    this.closed(false);
  }

  /** It is off the screen, whoever took it off. */
  closed(_byUser: boolean): void {
    views.delete(this.id);
    stale.delete(this);
    const { component } = this;
    this.component = undefined;
    attempt(() => component?.dispose?.());
  }

  /** The terminal has changed. */
  changed(): void {}

  focus(isFocused: boolean): void {
    this.isFocused = isFocused;
    const target = this.delegate ?? this.component;
    if (target && "focused" in target) target.focused = isFocused;
    this.expire();
  }

  hear(event: ViewEvent): void {
    this.expire();
    if (event.type === "resize") this.width = event.width;
    else if (event.type === "focus") this.focus(event.focused);
    else if (event.type === "key") (this.delegate ?? this.component)?.handleInput?.(event.data);
    else if (event.type === "mouse") this.component?.handleMouse?.(event.mouse);
    else if (event.type === "closed") this.closed(event.byUser);
  }

  protected failed(error: unknown): void {
    if (!sdk.isRefusal(error, "stale"))
      sdk.reportError(error, "a component was closed, because it could not be drawn: ");
    this.close();
  }
}
