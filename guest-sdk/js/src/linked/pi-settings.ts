// Pi's `SettingsManager`, which here reads without taking the file's lock. Making that lock is a write to
// the agent's folder, which an extension that only reads has no grant for.

import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { CONFIG_DIR_NAME, getAgentDir } from "pi:config.js";
import { FileSettingsStorage, SettingsManager as PiSettingsManager } from "pi:core/settings-manager.js";

type Edit = (current: string | undefined) => string | undefined;

function create(cwd: string, agentDir: string = getAgentDir(), options?: object): unknown {
  const folders = { global: resolve(agentDir), project: resolve(cwd, CONFIG_DIR_NAME) };
  const withLock = (scope: keyof typeof folders, edit: Edit): void => {
    const file = join(folders[scope], "settings.json");
    const isChange = edit(existsSync(file) ? readFileSync(file, "utf8") : undefined) !== undefined;
    if (isChange) new FileSettingsStorage(resolve(cwd), folders.global).withLock(scope, edit);
  };
  return PiSettingsManager.fromStorage({ withLock }, options);
}

export const SettingsManager: unknown = /* @__PURE__ */ Object.assign(PiSettingsManager, { create });
