import { execFileSync, execSync, spawnSync } from "../child/blocking.ts";
import { exec, execFile } from "../child/exec.ts";
import { ChildProcess, spawn } from "../child/spawn.ts";
import { missing } from "../support/missing.ts";

export default {
  ChildProcess,
  spawn,
  exec,
  execFile,
  spawnSync,
  execSync,
  execFileSync,
  fork: missing("child_process.fork", "a child has no IPC channel; use spawn"),
};
