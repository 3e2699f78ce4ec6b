import { provide } from "../support/globals.ts";
import { URL, URLSearchParams } from "../web/url.ts";

provide({ URL, URLSearchParams });
