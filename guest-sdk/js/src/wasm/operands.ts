// WebAssembly's stack, while a function is translated. An operand stays an expression until a
// statement could change its value. Then it is put in the variable for its depth: `s0`, `s1`, ….
//
// An expression uses only the variables of its own depth and above. So operands are saved lowest first.

export interface Operand {
  code: string;
  /** The same as a boolean, if that is cheaper. */
  test?: string;
  /** Whether no statement can change it. */
  isFixed?: boolean;
}

/** The engine's parser recurses into brackets, so a longer expression is saved. */
const LONGEST_EXPRESSION = 1000;

export class Operands {
  readonly statements: string[] = [];
  /** How many of the variables are used. */
  deepest = 0;
  /** The height at which the current block began. Only code that cannot be reached pops below it. */
  floor = 0;
  readonly #stack: Operand[] = [];

  get height(): number {
    return this.#stack.length;
  }

  push(operand: Operand): void {
    this.#stack.push(operand);
    if (operand.code.length > LONGEST_EXPRESSION) this.save();
  }

  #pop(): Operand {
    return this.#stack.length > this.floor ? (this.#stack.pop() as Operand) : { code: "(0)" };
  }

  pop(): string {
    return this.#pop().code;
  }

  popTest(): string {
    const { code, test } = this.#pop();
    return test ?? code;
  }

  /** Lowest first. */
  popMany(count: number): string[] {
    return Array.from({ length: count }, () => this.pop()).reverse();
  }

  variable(depth: number): string {
    this.deepest = Math.max(this.deepest, depth + 1);
    return `s${depth}`;
  }

  /** Leaves `height` operands, and above them `count` that are in their variables. Gives those. */
  reset(height: number, count: number): string[] {
    this.#stack.length = height;
    const variables = Array.from({ length: count }, (_, index) => this.variable(height + index));
    for (const code of variables) this.#stack.push({ code, isFixed: true });
    return variables;
  }

  /** Saves the lowest `count` operands. */
  save(count: number = this.#stack.length): void {
    for (let depth = 0; depth < count; depth++) {
      if (this.#stack[depth].isFixed) continue;
      const code = this.variable(depth);
      this.statements.push(`${code}=${this.#stack[depth].code};`);
      this.#stack[depth] = { code, isFixed: true };
    }
  }

  /** The top `count` operands, which stay. They must have been saved. */
  top(count: number): string[] {
    return this.#stack.slice(Math.max(this.#stack.length - count, 0)).map(({ code }) => code);
  }

  run(statement: string): void {
    this.save();
    this.statements.push(statement);
  }

  /** Operands that do not use the local can wait. */
  assign(local: string, value: string): void {
    this.save(this.#stack.findLastIndex(({ code }) => code.includes(local)) + 1);
    this.statements.push(`${local}=${value};`);
  }

  /** Runs an expression that has effects, and pushes its `count` results. */
  runForResults(code: string, count: number): void {
    this.save();
    const results = this.reset(this.height, count).join();
    this.statements.push(count === 0 ? `${code};` : `${count === 1 ? results : `[${results}]`}=${code};`);
  }
}
