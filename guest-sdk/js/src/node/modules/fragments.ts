// Modules of which only a few members can work here. The rest fail when they are used.

import { missingModule } from "../support/missing.ts";
import { NO_THREADS } from "../table.ts";
import { performance } from "../web/performance.ts";

export const performanceHooks: object = missingModule("perf_hooks", undefined, { performance });

export const tty: object = missingModule("tty", "an extension has no terminal", {
  isatty: (): boolean => false,
});

export const workerThreads: object = missingModule("worker_threads", NO_THREADS, {
  isMainThread: true,
  threadId: 0,
  parentPort: null,
  workerData: null,
});
