// Where the builder puts the extension's code, which it cuts into chunks at each `import()`.

/** What the name of each chunk starts with, to the engine. */
export const CODE = "/.carrel/code/";
/** The chunk that lists the entries. */
export const MAIN = `${CODE}main.js`;
/** The SDK, from which each chunk imports `carrelSandbox` and `require`. */
export const SDK_MODULE = `${CODE}sdk.js`;

/** The embedded file that holds a chunk which is not in the snapshot. */
export function chunkFile(chunk: string): string {
  return `.carrel/code/${chunk}`;
}

/** The embedded file that holds a chunk's source table, unless that is small. */
export function tableFile(chunk: string): string {
  return `${chunkFile(chunk)}.lines`;
}

/** In a source table. */
export const OFFSET_DIGITS = 9;
export const LINES_IN_A_PART = 32;

export function isDependency(file: string): boolean {
  return file.startsWith("node_modules/");
}
