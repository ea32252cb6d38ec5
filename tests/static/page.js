// A page for modules that need one. Import this before them.

import { JSDOM } from "jsdom";

const config = { storage: "test", role: "reviewer", hidden: [], reasons: [], choices: { look: {} } };
const { window } = new JSDOM(
  `<script type="application/json" id="config">${JSON.stringify(config)}</script><div id="toasts"></div><main></main>`,
  { url: "http://localhost/review" },
);
for (const name of ["document", "Element", "localStorage", "location"]) {
  Object.defineProperty(globalThis, name, { value: window[name], configurable: true });
}
globalThis.addEventListener = window.addEventListener.bind(window);

export const fire = (element, type) => element.dispatchEvent(new window.Event(type, { bubbles: true }));
export const tick = (ms = 0) => new Promise((resolve) => setTimeout(resolve, ms));
