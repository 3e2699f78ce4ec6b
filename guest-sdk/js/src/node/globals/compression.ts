import "./streams.ts";
import streams from "../modules/stream-web.ts";
import { provide } from "../support/globals.ts";
import { CompressionStream, DecompressionStream } from "../web/compression.ts";

Object.assign(streams, { CompressionStream, DecompressionStream });
provide({ CompressionStream, DecompressionStream });
