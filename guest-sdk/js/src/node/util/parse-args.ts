import process from "../modules/process.ts";
import util from "../modules/util.ts";
import {
  coded,
  invalidType,
  invalidValue,
  requireArray,
  requireBoolean,
  requireObject,
  requireString,
} from "../support/errors.ts";

type Value = string | boolean;

interface Option {
  type: "string" | "boolean";
  short?: string;
  multiple?: boolean;
  default?: Value | Value[];
}

interface Config {
  args?: string[];
  options?: Record<string, Option>;
  strict?: boolean;
  allowPositionals?: boolean;
  allowNegative?: boolean;
  tokens?: boolean;
}

interface OptionToken {
  kind: "option";
  name: string;
  rawName: string;
  index: number;
  value: string | undefined;
  inlineValue: boolean | undefined;
}

type Token =
  | OptionToken
  | { kind: "positional"; index: number; value: string }
  | { kind: "option-terminator"; index: number };
type Options = Map<string, Option>;

/** Only its own properties, so that a polluted prototype changes nothing. */
const own = <Shape extends object>(object: Shape): Shape => Object.assign(Object.create(null), object);

function checked([name, given]: [string, Option]): [string, Option] {
  const option = own(requireObject(`options.${name}`, given));
  const { type, short, multiple } = option;
  if (type !== "string" && type !== "boolean")
    throw invalidType(`options.${name}.type`, "('string|boolean')", type);
  if ("short" in option && requireString(`options.${name}.short`, short).length !== 1)
    throw invalidValue(`options.${name}.short`, short, "must be a single character");
  if ("multiple" in option) requireBoolean(`options.${name}.multiple`, multiple);
  if (option.default === undefined) return [name, option];
  const require = type === "string" ? requireString : requireBoolean;
  const label = `options.${name}.default`;
  if (!multiple) require(label, option.default);
  else
    for (const [index, each] of requireArray(label, option.default as Value[]).entries())
      require(`${label}[${index}]`, each);
  return [name, option];
}

function* tokensOf(args: readonly string[], options: Options): Generator<Token> {
  let hasEnded = false;
  for (let at = 0; at < args.length; at++) {
    const index = at;
    const arg = args[at];
    const option = (name: string, rawName: string, inline?: string): OptionToken => {
      const takesNext = inline === undefined && options.get(name)?.type === "string" && at + 1 < args.length;
      const value = takesNext ? args[++at] : inline;
      return {
        kind: "option",
        name,
        rawName,
        index,
        value,
        inlineValue: value === undefined ? undefined : !takesNext,
      };
    };
    if (hasEnded || !/^-./s.test(arg)) {
      yield { kind: "positional", index, value: arg };
    } else if (arg === "--") {
      hasEnded = true;
      yield { kind: "option-terminator", index };
    } else if (arg.startsWith("--")) {
      const equals = arg.indexOf("=", 3);
      const rawName = equals < 0 ? arg : arg.slice(0, equals);
      yield option(rawName.slice(2), rawName, equals < 0 ? undefined : arg.slice(equals + 1));
    } else {
      for (let place = 1; place < arg.length; place++) {
        const name = [...options].find(([, { short }]) => short === arg[place])?.[0] ?? arg[place];
        const takesValue = options.get(name)?.type === "string";
        yield option(name, `-${arg[place]}`, (takesValue && arg.slice(place + 1)) || undefined);
        if (takesValue) break;
      }
    }
  }
}

function checkUse(
  { name, rawName, value, inlineValue }: OptionToken,
  option: Option | undefined,
  allowPositionals: boolean,
): void {
  if (!option) {
    const hint = allowPositionals
      ? `. To specify a positional argument starting with a '-', place it at the end of the command after '--', as in '-- ${JSON.stringify(rawName)}`
      : "";
    throw coded(TypeError, "ERR_PARSE_ARGS_UNKNOWN_OPTION", `Unknown option '${rawName}'${hint}`);
  }
  const misuse = (message: string): Error => coded(TypeError, "ERR_PARSE_ARGS_INVALID_OPTION_VALUE", message);
  const spellings = `${option.short ? `-${option.short}, ` : ""}--${name}`;
  if (option.type === "string" && typeof value !== "string")
    throw misuse(`Option '${spellings} <value>' argument missing`);
  if (option.type === "boolean" && value !== undefined)
    throw misuse(`Option '${spellings}' does not take an argument`);
  if (inlineValue || !/^-./s.test(value ?? "")) return;
  const example = rawName.startsWith("--") ? `'${rawName}=-XYZ'` : `'--${name}=-XYZ' or '${rawName}-XYZ'`;
  throw misuse(`Option '${rawName}' argument is ambiguous.
Did you forget to specify the option argument for '${rawName}'?
To specify an option argument starting with a dash use ${example}.`);
}

function parseArgs(given: Config = {}): object {
  const config = own(given);
  const args = requireArray("args", config.args ?? (Reflect.get(process, "argv") as string[]).slice(2));
  const strict = requireBoolean("strict", config.strict ?? true);
  const allowPositionals = requireBoolean("allowPositionals", config.allowPositionals ?? !strict);
  const allowNegative = requireBoolean("allowNegative", config.allowNegative ?? false);
  const options: Options = new Map(
    Object.entries(requireObject("options", config.options ?? {})).map(checked),
  );
  const tokens = [...tokensOf(args, options)];
  const values: Record<string, Value | Value[]> = Object.create(null);
  const positionals: string[] = [];
  for (const token of tokens) {
    if (token.kind === "positional" && !allowPositionals) {
      const message = `Unexpected argument '${token.value}'. This command does not take positional arguments`;
      throw coded(TypeError, "ERR_PARSE_ARGS_UNEXPECTED_POSITIONAL", message);
    }
    if (token.kind === "positional") positionals.push(token.value);
    if (token.kind !== "option") continue;
    const isNegative = allowNegative && token.value === undefined && token.name.startsWith("no-");
    const denied = isNegative ? options.get(token.name.slice(3)) : undefined;
    if (strict)
      checkUse(
        token,
        options.get(token.name) ?? (denied?.type === "boolean" ? denied : undefined),
        allowPositionals,
      );
    if (isNegative) token.name = token.name.slice(3);
    if (token.name === "__proto__") continue;
    const value = token.value ?? !isNegative;
    values[token.name] = options.get(token.name)?.multiple
      ? [...((values[token.name] as Value[]) ?? []), value]
      : value;
  }
  for (const [name, option] of options) {
    if (option.default !== undefined && name !== "__proto__") values[name] ??= option.default;
  }
  return requireBoolean("tokens", config.tokens ?? false)
    ? { values, positionals, tokens }
    : { values, positionals };
}

Object.assign(util, { parseArgs });
