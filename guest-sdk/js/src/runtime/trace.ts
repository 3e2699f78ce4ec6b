// Gives errors V8's `stack`, with the author's files and lines in place of the bundle's.

/** Where the bundle's lines came from. Made by builder/source-table.ts. */
export interface SourceTable {
  files: string[];
  /**
   * For each line of the bundle, `COLUMN,FILE,LINE,COLUMN;…`, or nothing if it is not the author's.
   * As text it costs an instance nothing until an error is made.
   */
  lines: string[];
}

/** The file that the extension's bundle is compiled from. */
export const BUNDLE_FILE = "carrel-bundle.js";

/** Node shows ten frames. Some of ours are the SDK's, and are dropped. */
const FRAME_LIMIT = 30;

function locate(table: SourceTable, site: NodeJS.CallSite): string | undefined {
  if (!site.getFileName()?.endsWith(BUNDLE_FILE)) return undefined;
  const row = table.lines[(site.getLineNumber() ?? 0) - 1];
  if (!row) return undefined;
  const column = site.getColumnNumber() ?? 1;
  const segments = row.split(";");
  const segment = segments.findLast((each) => Number.parseInt(each, 10) <= column) ?? segments[0];
  const [, file, ...position] = segment.split(",");
  return [table.files[Number(file)], ...position].join(":");
}

export function installTraces(table: SourceTable): void {
  Error.stackTraceLimit = FRAME_LIMIT;
  Error.prepareStackTrace = (error, sites) => {
    let stack = Error.prototype.toString.call(error);
    for (const site of sites) {
      const place = locate(table, site);
      if (!place) continue;
      const name = site.getFunctionName();
      stack += name ? `\n    at ${name} (${place})` : `\n    at ${place}`;
    }
    return stack;
  };
}
