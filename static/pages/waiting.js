// @ts-check
// A page that waits for work in the background. It loads itself again once that is done.

import { reloadParts } from "../lib/redraw.js";

const look = () => reloadParts("#waiting").catch(() => {}).then(() => setTimeout(look, 1000));
setTimeout(look, 500);
