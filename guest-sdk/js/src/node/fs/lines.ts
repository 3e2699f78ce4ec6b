import { Interface } from "../modules/readline.ts";
import { optionsOf } from "./arguments.ts";
import { FileHandle } from "./handles.ts";
import { ReadStream, type StreamOptions } from "./streams.ts";

Object.assign(FileHandle.prototype, {
  readLines(this: FileHandle, options?: StreamOptions): Interface {
    return new Interface({
      input: ReadStream.call(undefined, undefined, { ...optionsOf(options), fd: this }),
    });
  },
});
