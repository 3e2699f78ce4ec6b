// `/dev/null` and the standard streams as files. The host opens no devices, and these need none.

import type { Status } from "carrel:extension/files@1.0.0";
import { S_IFCHR, S_IFIFO } from "unenv/node/internal/fs/constants";
import { systemError } from "../support/errors.ts";
import { stderr, stdout } from "../support/standard-streams.ts";

export const NO_FILE: Status = {
  metadata: { kind: "other", size: 0n, mode: 0, modifiedMs: 0, accessedMs: 0, createdMs: 0 },
  changedMs: 0,
  format: 0,
  device: 0n,
  inode: 0n,
  links: 0n,
  user: 0,
  group: 0,
};

const PATHS = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

export function isDevice(path: string): boolean {
  return PATHS.includes(path);
}

export function deviceStatus(path: string): Status {
  const metadata = { ...NO_FILE.metadata, mode: 0o666 };
  return { ...NO_FILE, metadata, links: 1n, format: path === "/dev/null" ? S_IFCHR : S_IFIFO };
}

/** It does what an `OpenFile` does. Each of them is empty, standard input too. */
export class Device {
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
  }

  readInto(): number {
    return 0;
  }

  read(): Uint8Array {
    return new Uint8Array();
  }

  write(bytes: Uint8Array): void {
    if (this.#path === "/dev/stdout") stdout.write(bytes);
    if (this.#path === "/dev/stderr") stderr.write(bytes);
  }

  status(): Status {
    return deviceStatus(this.#path);
  }

  truncate(): never {
    throw systemError("EINVAL", "ftruncate");
  }

  chmod(): never {
    throw systemError("EPERM", "fchmod");
  }

  setTimes(): never {
    throw systemError("EPERM", "futime");
  }

  sync(syscall: string): never {
    throw systemError("EINVAL", syscall);
  }

  share(): this {
    return this;
  }

  close(): void {}
}
