// typebox goes into the snapshot. Most extensions use a few of its builders, and the whole of it
// would double the heap, and spread what an instance writes to over more pages.

/** How esbuild wraps the module, and what it calls the wrapper. */
const WRAPPER = /var (\w+) = __commonJS\(\{\s+'provided:carrelSandbox\.library\("typebox"\)'/;

function occurrences(code: string, pattern: string): RegExpExecArray[] {
  return [...code.matchAll(new RegExp(pattern, "g"))];
}

/** The members of `Type` that the bundle names, or nothing if it may reach typebox in another way. */
function buildersIn(codes: string[]): string[] | undefined {
  // If another chunk uses the wrapper too, its export is one occurrence too many.
  const code = codes.find((each) => WRAPPER.test(each)) ?? "";
  const wrapper = WRAPPER.exec(code)?.[1];
  if (!wrapper) return undefined;
  const imports = occurrences(code, `var (\\w+) = __toESM\\(${wrapper}\\(\\)`).map(([, name]) => name);
  // Each name occurs once more than it is used, where it is declared.
  if (occurrences(code, `\\b${wrapper}\\b`).length !== imports.length + 1) return undefined;
  const imported = `\\b(?:${imports.join("|")})\\b`;
  const uses = occurrences(code, `${imported}\\.Type\\.(\\w+)`).map(([, member]) => member);
  if (occurrences(code, imported).length !== uses.length + imports.length) return undefined;
  return [...new Set(uses)];
}

/** Source for the snapshot that provides one of typebox's modules to the chunks `codes`. */
export function librarySource(specifier: string, index: number, codes: string[]): string {
  const name = `library${index}`;
  const builders = specifier === "typebox" ? buildersIn(codes) : undefined;
  const members = builders?.map((member) => `${member}: ${name}.${member}`);
  const exports = members ? `{ Type: { ${members} } }` : name;
  return `import * as ${name} from "${specifier}"; provideLibrary("${specifier}", ${exports});`;
}
