// What a main thread has without starting a worker.

import { missingModule } from "../support/missing.ts";
import { NO_THREADS } from "../table.ts";
import { BroadcastChannel, MessageChannel, MessagePort, receiveMessageOnPort } from "../web/channels.ts";
import { uncloneable, untransferable } from "../web/structured-clone.ts";

const environment = new Map<unknown, unknown>();

const marking =
  (marked: WeakSet<object>) =>
  (value: object): void => {
    if (Object(value) === value) marked.add(value);
  };

export default missingModule("worker_threads", NO_THREADS, {
  isMainThread: true,
  isInternalThread: false,
  threadId: 0,
  parentPort: null,
  workerData: null,
  resourceLimits: {},
  SHARE_ENV: Symbol.for("nodejs.worker_threads.SHARE_ENV"),
  BroadcastChannel,
  MessageChannel,
  MessagePort,
  receiveMessageOnPort,
  markAsUncloneable: marking(uncloneable),
  markAsUntransferable: marking(untransferable),
  isMarkedAsUntransferable: (value: object): boolean => untransferable.has(value),
  getEnvironmentData: (key: unknown): unknown => environment.get(key),
  setEnvironmentData: (key: unknown, value: unknown): void => void environment.set(key, value),
});
