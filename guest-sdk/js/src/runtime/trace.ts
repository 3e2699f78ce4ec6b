/**
 * Where the bundle's lines came from. The builder makes it, and it stays one string so that it
 * costs an instance nothing until an error is reported. The first row lists the author's files, as
 * JSON. Each other row is `LINE=COLUMN,FILE,LINE,COLUMN;…`, all counted from 1 but the file.
 */
declare const CARREL_SOURCE_TABLE: string;

const FRAME = /^(\s+at (?:.* \()?)[^\s()]*:(\d+):(\d+)(\)?)$/;

function locate(line: number, column: number): string | undefined {
  const table = CARREL_SOURCE_TABLE;
  const start = table.indexOf(`\n${line}=`);
  if (start < 0) return undefined;
  const row = table.slice(table.indexOf("=", start) + 1, table.indexOf("\n", start + 1));
  const segments = row.split(";").map((segment) => segment.split(",").map(Number));
  const [, file, ...position] = segments.findLast(([from]) => from <= column) ?? segments[0];
  const files: string[] = JSON.parse(table.slice(0, table.indexOf("\n")));
  return [files[file], ...position].join(":");
}

/** Points the stack frames in `text` at the author's files, and drops the SDK's own frames. */
export function mapTrace(text: string): string {
  if (!text.includes("    at ")) return text;
  return text
    .split("\n")
    .flatMap((line) => {
      if (/^\s+at .* \(native\)$/.test(line)) return [];
      const frame = line.includes("carrel-bundle") ? FRAME.exec(line) : null;
      if (!frame) return [line];
      const place = locate(Number(frame[2]), Number(frame[3]));
      return place ? [`${frame[1]}${place}${frame[4]}`] : [];
    })
    .join("\n");
}
