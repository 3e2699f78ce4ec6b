// Blocks and branches, as labelled statements.

import type { Signature } from "./decode.ts";
import { CompileError } from "./errors.ts";
import type { Operands } from "./operands.ts";

interface Block {
  kind: "function" | "block" | "loop" | "if";
  signature: Signature;
  /** The height of the stack below its parameters. */
  height: number;
}

export class Blocks {
  readonly #operands: Operands;
  readonly #open: Block[];

  constructor(operands: Operands, signature: Signature) {
    this.#operands = operands;
    this.#open = [{ kind: "function", signature, height: 0 }];
  }

  /** Counted as a branch counts. */
  get outermost(): number {
    return this.#open.length - 1;
  }

  /** Moves the top `count` operands to the variables from `height` on. */
  #moves(height: number, count: number): string {
    const move = (code: string, index: number): string => {
      const variable = this.#operands.variable(height + index);
      return variable === code ? "" : `${variable}=${code};`;
    };
    return count === 0 ? "" : this.#operands.top(count).map(move).join("");
  }

  #gather(height: number, count: number): void {
    this.#operands.save();
    this.#operands.run(this.#moves(height, count));
  }

  open(kind: Block["kind"], signature: Signature): void {
    const operands = this.#operands;
    const opening = kind === "if" ? `if(${operands.popTest()}){` : kind === "loop" ? "for(;;){" : "{";
    const count = signature.parameters.length;
    const height = Math.max(operands.height - count, operands.floor);
    this.#gather(height, count);
    operands.reset(height, count);
    operands.run(`L${this.#open.length}:${opening}`);
    operands.floor = height;
    this.#open.push({ kind, signature, height });
  }

  otherwise(): void {
    const { signature, height } = this.#open[this.outermost];
    this.#gather(height, signature.results.length);
    this.#operands.run("}else{");
    this.#operands.reset(height, signature.parameters.length);
  }

  close(): void {
    const { kind, signature, height } = this.#open[this.outermost];
    if (kind === "function") this.branch(0);
    else {
      this.#gather(height, signature.results.length);
      this.#operands.run(kind === "loop" ? "break}" : "}");
      this.#operands.reset(height, signature.results.length);
    }
    this.#open.pop();
    this.#operands.floor = this.#open.at(-1)?.height ?? 0;
  }

  /** One statement. The operands must have been saved. */
  #jump(depth: number): string {
    const index = this.outermost - depth;
    if (index < 0) throw new CompileError(`invalid branch depth: ${depth}`);
    const { kind, signature, height } = this.#open[index];
    const count = (kind === "loop" ? signature.parameters : signature.results).length;
    if (kind === "function") {
      const results = this.#operands.top(count).join();
      return count > 1 ? `return[${results}];` : `return ${results};`;
    }
    const moves = this.#moves(height, count);
    const jump = `${kind === "loop" ? "continue" : "break"} L${index};`;
    return moves ? `{${moves}${jump}}` : jump;
  }

  /** Runs a statement that does not go on to the next. */
  leave(statement: () => string): void {
    this.#operands.save();
    this.#operands.run(statement());
    this.#operands.reset(this.#operands.floor, 0);
  }

  branch(depth: number): void {
    this.leave(() => this.#jump(depth));
  }

  branchIf(depth: number): void {
    const test = this.#operands.popTest();
    this.#operands.save();
    this.#operands.run(`if(${test})${this.#jump(depth)}`);
  }

  /** The last of `depths` is for every larger index too. The engine would try a `switch` case by case. */
  branchByIndex(depths: number[]): void {
    const index = this.#operands.pop();
    const starts = [...depths.keys()].filter((each) => depths[each] !== depths[each - 1]);
    const search = (first: number, last: number): string => {
      if (first === last) return this.#jump(depths[starts[first]]);
      const middle = (first + last + 1) >> 1;
      return `if(value<${starts[middle]})${search(first, middle - 1)}else ${search(middle, last)}`;
    };
    this.leave(() => `value=${index}>>>0;${search(0, starts.length - 1)}`);
  }
}
