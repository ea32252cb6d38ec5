// Keyboard shortcuts, and the help sheet made from the same table.

import { $, attempt, fill, h } from "./dom.js";

const NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };
const PRESSES_A_CONTROL = ["Enter", " "];

/** `groups` maps a title to entries of {keys, words, run, when?, repeats?, release?, shown?}. */
export function bindKeys(groups) {
  const bindings = Object.values(groups).flat();
  const find = ({ key }) => {
    const pressed = key.length === 1 ? key.toLowerCase() : key; // Caps Lock changes nothing
    return bindings.find(({ keys, when }) => keys.includes(pressed) && (!when || when()));
  };

  document.addEventListener("keydown", (event) => {
    const binding = isOurs(event) && find(event);
    if (!binding) return;
    event.preventDefault();
    event.stopPropagation();
    // A key that is held down must not pass one case after another.
    if (binding.repeats || !event.repeat) attempt(binding.run)(event.key);
  }, true);
  document.addEventListener("keyup", (event) => {
    find(event)?.release?.();
  }, true);
  // After a click, Enter should accept the case, not press that button again.
  document.addEventListener("click", ({ target, detail }) => {
    const control = target.closest("#tools label")?.control ?? target.closest("button");
    if (detail && !control?.closest("dialog")) setTimeout(() => control?.blur());
  });

  fill($("#help-keys"), Object.entries(groups).map(([title, entries]) => h("section", {},
    h("h3", {}, title),
    entries.map(({ keys, words, shown }) => h("p", {}, words,
      h("span", {}, (shown ?? keys).map((key) => h("kbd", {}, NAMES[key] ?? key))))))));
}

function isOurs({ ctrlKey, metaKey, altKey, target, key, isComposing }) {
  if (ctrlKey || metaKey || altKey || isComposing || $("dialog[open]")) return false;
  if (target.matches("input:not([type=range], [type=checkbox], [type=radio]), textarea, select")) return false;
  if (target.matches("input") && key.startsWith("Arrow")) return false;
  return !(PRESSES_A_CONTROL.includes(key) && target.matches("button, a, summary"));
}
