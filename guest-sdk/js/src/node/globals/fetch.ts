import "./streams.ts";
import { provide } from "../support/globals.ts";
import { Blob, File } from "../web/blob.ts";
import { fetch } from "../web/fetch.ts";
import { FormData } from "../web/form-data.ts";
import { Headers } from "../web/headers.ts";
import { Request, Response } from "../web/messages.ts";

provide({ fetch, Headers, Request, Response, FormData, Blob, File });
