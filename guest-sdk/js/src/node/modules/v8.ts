// What libraries ask of `v8` as they load, or to watch their memory.

import { memoryUsage } from "../support/memory.ts";
import { missingModule } from "../support/missing.ts";
import { NO_ENGINE } from "../table.ts";

function getHeapStatistics(): Record<string, number> {
  const { heapTotal, heapUsed } = memoryUsage();
  return { total_heap_size: heapTotal, total_physical_size: heapTotal, used_heap_size: heapUsed };
}

export default missingModule("v8", NO_ENGINE, {
  getHeapStatistics,
  startupSnapshot: missingModule("v8.startupSnapshot", NO_ENGINE, {
    isBuildingSnapshot: (): boolean => false,
  }),
  promiseHooks: missingModule("v8.promiseHooks", NO_ENGINE),
});
