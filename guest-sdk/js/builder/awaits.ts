// Lets `AsyncLocalStorage` follow an `await`, for which the engine has no hook. The other half is
// src/node/support/async-frames.ts. Only a bundle that names that class is changed.

import type { Function as FunctionNode, Node } from "acorn";
import { ancestor } from "acorn-walk";
import { type Edit, edited, treeOf } from "./syntax.ts";

export const NEEDS_FRAMES = /\bAsyncLocalStorage\b/;

// Each has a fallback, since a function's text may be sent elsewhere to run.
const AWAITED = "(globalThis.carrelAwait ?? Promise.resolve.bind(Promise))";
const ITERATED = "(globalThis.carrelIterate ?? Object)";

/** Adds no line, so the source map's lines stay right. */
export function withFollowedAwaits(code: string): string {
  if (!/\bawait\b|\byield\*/.test(code)) return code;
  const edits: Edit[] = [];
  // The second pair of brackets is for a sequence, whose own are outside its node.
  const wrap = ({ start, end }: Node, follower: string): void => {
    edits.push([start, start, `${follower}((`], [end, end, "))"]);
  };
  ancestor(treeOf(code), {
    AwaitExpression: ({ argument }) => wrap(argument, AWAITED),
    ForOfStatement(loop) {
      if (loop.await) wrap(loop.right, ITERATED);
    },
    YieldExpression({ delegate, argument }, _, above) {
      const generator = above.findLast(({ type }) => type.includes("Function")) as FunctionNode;
      if (delegate && argument && generator.async) wrap(argument, ITERATED);
    },
  });
  return edited(code, edits);
}
