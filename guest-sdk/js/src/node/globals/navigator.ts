import process from "../modules/process.ts";
import { provide, tag } from "../support/globals.ts";
import { machine, platform } from "../support/machine.ts";

class Navigator {
  get userAgent(): string {
    return `Node.js/${Number.parseInt(Reflect.get(process, "versions").node, 10)}`;
  }

  get hardwareConcurrency(): number {
    return 1;
  }

  get platform(): string {
    return platform() === "darwin" ? "MacIntel" : `Linux ${machine().arch}`;
  }

  get language(): string {
    return "en-US";
  }

  get languages(): string[] {
    return [this.language];
  }
}

tag({ Navigator });
provide({ Navigator, navigator: new Navigator() });
