import * as files from "unenv/node/internal/fs/constants";
import { errno, signals } from "unenv/node/internal/os/constants";

export default { ...errno, ...signals, ...files };
