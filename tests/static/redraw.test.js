import { fire, tick } from "./page.js";

import assert from "node:assert/strict";
import { test } from "node:test";

import { $, fill, h } from "../../static/lib/dom.js";
import { redraw } from "../../static/lib/redraw.js";

const main = $("main");

test("a redraw gives what building afresh would, on seeded random trees", () => {
  let seed = 1;
  const pick = (options) => options[(seed = (seed * 48271) % 2147483647) % options.length];
  const tree = (depth) => Array.from({ length: pick([0, 1, 2, 3, 4]) }, () => depth && pick([true, true, false])
    ? h(pick(["p", "div.a", "div.b.c"]), { title: pick([null, "x", "y"]), "data-key": pick([null, 1, 2]) }, tree(depth - 1))
    : pick(["one", "<b>two"]));
  for (let round = 0; round < 300; round++) {
    const wanted = h("main", {}, tree(3)), expected = wanted.cloneNode(true);
    redraw(main, [...wanted.childNodes]);
    assert.ok(main.isEqualNode(expected));
  }
});

test("a button stays the same element, and takes the new handler", () => {
  const clicked = [];
  const button = (name) => h("button.go", { onclick: () => clicked.push(name) }, name);
  const [before] = fill(main, button("old")).children;
  redraw(main, h("p", {}, "above it"), button("new"));
  before.click();
  assert.deepEqual([before.isConnected, before.textContent, clicked], [true, "new", ["new"]]);
});

test("text that is being typed stays, and other text follows", () => {
  const notes = (value) => [1, 2].map((key) => h("input", { type: "text", value, "data-key": key }));
  const [typed, other] = fill(main, notes("")).children;
  typed.focus();
  typed.value = other.value = "half a wo";
  redraw(main, notes("saved"));
  assert.deepEqual([typed.value, other.value, document.activeElement], ["half a wo", "saved", typed]);
});

test("nothing moves while a button is pressed", async () => {
  const [button] = fill(main, h("button", {}, "Pass")).children;
  fire(button, "pointerdown");
  redraw(main, h("p", {}, "first"), h("button", {}, "Pass"));
  redraw(main, h("p", {}, "last"), h("button", {}, "Pass"));
  fire(button, "pointerup");
  assert.equal(main.textContent, "Pass");
  await tick();
  assert.equal(main.textContent, "lastPass");
});
