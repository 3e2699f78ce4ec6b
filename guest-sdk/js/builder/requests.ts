// Finds the requests for modules that esbuild does not follow: those through `createRequire`, a
// `resolve` function, or an `import()` of something computed.

import type { AnyNode, CallExpression, Expression, ImportExpression } from "acorn";
import { simple } from "acorn-walk";
import { type Edit, edited, treeOf } from "./syntax.ts";

export const MAY_HAVE_REQUESTS =
  /\bcreateRequire\b|\.node["'`]\)|\b(?:require|import\.meta)\.resolve\b|(?<![.\w$])import\s*\((?!\s*(?:"[^"]*"|'[^']*')\s*[,)])/;

const RELATIVE_CODE = /^\.\.?\/.*\.[cm]?[jt]sx?$/;

export interface Requests {
  /** The specifiers that are spelled out, by what is done with them. */
  resolved: string[];
  /** Those given to `import.meta.resolve`, which goes by a package's `import` condition. */
  resolvedForImport: string[];
  required: string[];
  imported: string[];
  /** Paths that a computed `import()` may be given. */
  mayImport: string[];
  /** Whether it also loads what it computes, which may be something that it has resolved. */
  computesImport: boolean;
  computesRequire: boolean;
}

function isCreateRequire(node: AnyNode | null | undefined): boolean {
  if (node?.type !== "CallExpression") return false;
  // A compiled call is `(0, module.createRequire)(…)`.
  const callee = node.callee.type === "SequenceExpression" ? node.callee.expressions[1] : node.callee;
  const name = callee.type === "MemberExpression" ? callee.property : callee;
  return name.type === "Identifier" && /createRequire/i.test(name.name);
}

function literal(node: AnyNode | null | undefined): string | undefined {
  if (node?.type === "Literal" && typeof node.value === "string") return node.value;
  const isPlain = node?.type === "TemplateLiteral" && node.expressions.length === 0;
  return isPlain ? (node.quasis[0].value.cooked ?? undefined) : undefined;
}

/** esbuild bundles every file that such a pattern could name. */
function isRelativePattern(node: AnyNode): boolean {
  if (node.type === "BinaryExpression") return node.operator === "+" && isRelativePattern(node.left);
  const start = node.type === "TemplateLiteral" ? node.quasis[0].value.cooked : literal(node);
  return /^\.\.?\//.test(start ?? "");
}

/**
 * `meta` is the name that stands for `import.meta` in `code`. Gives the code with each computed
 * `import()` sent through that, so that it knows which file asks.
 */
export function findRequests(code: string, meta: string): { code: string; requests: Requests } {
  const requireNames = new Set<string>();
  const constants = new Map<string, string>();
  const calls: CallExpression[] = [];
  const imports: ImportExpression[] = [];
  const relativePaths: AnyNode[] = [];
  const urlArguments = new Set<AnyNode>();
  const bind = (target: AnyNode, value: Expression | null | undefined): void => {
    if (target.type !== "Identifier") return;
    if (isCreateRequire(value)) requireNames.add(target.name);
    const text = literal(value);
    if (text !== undefined) constants.set(target.name, text);
  };
  simple(treeOf(code), {
    VariableDeclarator: ({ id, init }) => bind(id, init),
    AssignmentExpression: ({ left, right }) => bind(left, right),
    CallExpression: (call) => calls.push(call),
    ImportExpression: (call) => imports.push(call),
    NewExpression: (call) => urlArguments.add(call.arguments[0]),
    Literal(node) {
      if (RELATIVE_CODE.test(literal(node) ?? "")) relativePaths.push(node);
    },
  });

  const spelled = (node: AnyNode | undefined): string[] => {
    const text = node?.type === "Identifier" ? constants.get(node.name) : literal(node);
    return text === undefined ? [] : [text];
  };
  const isRequire = (node: AnyNode): boolean =>
    isCreateRequire(node) || (node.type === "Identifier" && requireNames.has(node.name));
  const textOf = ({ start, end }: AnyNode): string => code.slice(start, end);
  const argumentsOf = (test: (callee: AnyNode) => boolean): AnyNode[] =>
    calls.filter(({ callee }) => test(callee)).flatMap((call) => call.arguments.slice(0, 1));
  const resolvedBy = (test: (owner: AnyNode) => boolean): string[] =>
    argumentsOf(
      (callee) =>
        callee.type === "MemberExpression" && textOf(callee.property) === "resolve" && test(callee.object),
    ).flatMap(spelled);

  const required = argumentsOf(
    (callee) => isRequire(callee) || (callee.type === "Identifier" && callee.name === "require"),
  );
  const computed = imports.filter(
    ({ source }) => literal(source) === undefined && !isRelativePattern(source),
  );
  // Any path to code may be what is imported, but for a URL made elsewhere, which is mostly a program's.
  const isInImport = ({ start }: AnyNode): boolean =>
    computed.some((call) => call.start < start && start < call.end);
  const candidates = relativePaths.filter((node) => !urlArguments.has(node) || isInImport(node));
  // esbuild would look for every addon that the name could mean, and fail if none was built.
  const addons = calls.filter(
    ({ callee, arguments: [name] }) =>
      textOf(callee) === "require" && name && literal(name) === undefined && /\.node.$/.test(textOf(name)),
  );
  const edits = [...computed, ...addons].map(({ start }): Edit => [start, start, `${meta}.`]);
  const requests = {
    resolved: resolvedBy((owner) => isRequire(owner) || textOf(owner) === `${meta}.require`),
    resolvedForImport: resolvedBy((owner) => textOf(owner) === meta),
    required: argumentsOf(isRequire).flatMap(spelled),
    imported: computed.flatMap(({ source }) => spelled(source)),
    mayImport: computed.length > 0 ? candidates.flatMap(spelled) : [],
    computesImport: computed.length > 0,
    computesRequire: required.some((node) => literal(node) === undefined),
  };
  return { code: edited(code, edits), requests };
}
