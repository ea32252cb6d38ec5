import "./page.js";

import assert from "node:assert/strict";
import { test } from "node:test";

import { address, casePath } from "../../static/lib/api.js";
import { $, h } from "../../static/lib/dom.js";
import { searchOf, selectionOf, takesMethod } from "../../static/lib/filters.js";
import { count, millilitres } from "../../static/lib/format.js";
import { changesOf } from "../../static/lib/forms.js";

test("the selection comes from the address, and ticks narrow it", () => {
  const search = "?verdict=flagged&fact=site%3DA&fact=&fact=sex%3DF&at=b&page=2&q=";
  assert.deepEqual(selectionOf(search), { verdict: "flagged", fact: ["site=A", "sex=F"] });
  assert.deepEqual(selectionOf("?case=a&case=b", ["b"]), { case: ["b"] });
  assert.equal(searchOf([["q", ""], ["sort", "case"], ["show", "todo"]]), "show=todo");
  assert.deepEqual(["a", "b", "ab"].map((method) => takesMethod("?method=a,%20b", method)), [true, true, false]);
});

test("text stays text in an address", () => {
  assert.equal(address(casePath("a/b?#", "later"), { case: ["x&y", "z"], q: "", page: null }), "api/v1/cases/a%2Fb%3F%23/later?case=x%26y&case=z");
});

test("a form sends only the fields that were changed", () => {
  const form = h("form", {},
    h("input", { name: "needed", type: "number", value: 1 }),
    h("select", { name: "role" }, h("option", {}, "viewer"), h("option", { selected: "" }, "lead")),
    ["metrics", "methods"].map((value, n) => h("input", { name: "hide", type: "checkbox", value, checked: !n && "", "data-list": "" })),
    h("textarea", { name: "reasons" }, "one\ntwo"));
  assert.deepEqual(changesOf(form), {});
  $("[value=methods]", form).checked = true;
  $("select", form).value = "viewer";
  assert.deepEqual(changesOf(form), { role: "viewer", hide: ["metrics", "methods"] });
});

test("numbers read as people write them", () => {
  assert.deepEqual([count(1, "case"), count(1200, "case")], ["1 case", "1,200 cases"]);
  assert.deepEqual([31, 1234, 178671].map(millilitres), ["0.031 mL", "1.23 mL", "179 mL"]);
});
