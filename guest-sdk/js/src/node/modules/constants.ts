import { constants as files } from "../fs/constants.ts";
import { constants as system } from "./os.ts";

export default { ...system.errno, ...system.signals, ...files };
