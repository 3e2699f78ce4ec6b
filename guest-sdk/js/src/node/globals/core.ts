// The globals that every extension gets. The rest are listed in `table.ts`.

import process from "../modules/process.ts";
import { functions as timers } from "../modules/timers.ts";
import { provide } from "../support/globals.ts";
import { missingMembers, missingModule } from "../support/missing.ts";
import { random } from "../support/random.ts";
import { NO_THREADS } from "../table.ts";
import { AbortController, AbortSignal } from "../web/abort.ts";
import { CustomEvent, Event, EventTarget } from "../web/events.ts";
import { performance } from "../web/performance.ts";
import { TextDecoder, TextEncoder } from "../web/text-codecs.ts";

// The engine's generator was seeded in the build, and would repeat itself in every instance.
provide({ random }, Math);

provide({
  global: globalThis,
  process,
  performance,
  ...timers,
  AbortController,
  AbortSignal,
  Event,
  CustomEvent,
  EventTarget,
  TextEncoder,
  TextDecoder,
  Atomics: missingModule("Atomics", NO_THREADS),
  ...missingMembers("", "BroadcastChannel", NO_THREADS),
});
