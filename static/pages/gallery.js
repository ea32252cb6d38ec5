// @ts-check
// Screenshots to scroll through and flag in place, as in PALS.

import { config } from "../lib/config.js";
import { $, $$, attempt, fill, h } from "../lib/dom.js";
import { takesMethod } from "../lib/filters.js";
import { look, pictureAddress, remember } from "../lib/look.js";
import { caseOf, changes, loadCase, outbox } from "../lib/state.js";
import { offerBulkReview } from "./bulk.js";
import { drawCards } from "./cards.js";

/** @typedef {import("../lib/dom.js").AnyElement} AnyElement */

const AT_ONCE = 6;
/** @type {string[]} */
const ids = JSON.parse($("#ids").textContent ?? "");
/** @type {Map<string, {link: AnyElement, state: AnyElement, cards: AnyElement, source?: string | null}>} */
const shots = new Map();
const loaded = () => [...shots.keys()].filter(caseOf);

/** @param {string} id */
function draw(id) {
  const [shot, view] = [shots.get(id), caseOf(id)];
  if (!shot || !view) return;
  if (!view.prepared) return void attempt(loadCase)(id);
  const masks = view.masks.filter((mask) => takesMethod(location.search, mask.method));
  const others = view.masks.filter((mask) => !masks.includes(mask)).map((mask) => mask.method);
  const isTooSmallForOutlines = $("#gallery.compact") && look.style === "outline";
  const source = view.picture && pictureAddress(view, others, isTooSmallForOutlines ? { style: "fill" } : {});
  if (source !== shot.source) {
    shot.source = source;
    fill(shot.link, source
      ? h("img", { src: source, width: 1600, height: 1060, alt: `Masks of case ${id}` })
      : "No picture: none of this case's files can be read.");
  }
  fill(shot.state, view.excluded && h("span.chip", {}, `excluded: ${view.excluded}`));
  drawCards(shot.cards, { ...view, masks }, {});
}

/** A case is loaded when its place comes near the screen. */
const nearTheScreen = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    nearTheScreen.unobserve(target);
    const id = target.getAttribute("data-case") ?? "";
    attempt(loadCase)(id);
    makePlaces(ids.indexOf(id) + AT_ONCE);
  }
}, { rootMargin: "2000px" });

/** @param {number} upTo */
function makePlaces(upTo) {
  for (const id of ids.slice(shots.size, upTo)) {
    const query = new URLSearchParams([...new URLSearchParams(location.search), ["at", id]]);
    const link = h("a", { href: `review?${query}` }, h("p.quiet.busy", {}, "Preparing…"));
    const [state, cards] = [h("span"), h("div")];
    shots.set(id, { link, state, cards });
    const place = h("article.card.shot", { "data-case": id }, link, h("div", {}, h("h2", {}, id, " ", state), cards));
    nearTheScreen.observe($("#gallery").appendChild(place));
  }
}

/** @param {boolean} compact */
function setCompact(compact) {
  $("#gallery").classList.toggle("compact", compact);
  if ($("#compact")) $("#compact").checked = compact;
  loaded().forEach(draw);
}

function rememberPlace() {
  const first = $$(".shot").find((shot) => shot.getBoundingClientRect().bottom > 100);
  history.replaceState(first && { id: first.dataset.case, top: first.getBoundingClientRect().top }, "");
}

function returnToPlace() {
  const { id, top } = history.state ?? {};
  makePlaces(ids.indexOf(id) + 1 + AT_ONCE);
  const shot = shots.get(id)?.link.parentElement;
  if (shot) scrollBy({ top: shot.getBoundingClientRect().top - top });
}

changes.addEventListener("case", (event) => draw(/** @type {CustomEvent} */ (event).detail));
outbox.addEventListener("change", () => outbox.failure && loaded().forEach(draw));
offerBulkReview(() => Promise.all(loaded().map(loadCase)));
$("#compact")?.addEventListener("change", () => {
  setCompact($("#compact").checked);
  remember({ contact_sheet: $("#compact").checked });
});
history.scrollRestoration = "manual";
for (const type of ["scrollend", "click"]) addEventListener(type, rememberPlace, true);
addEventListener("pageshow", ({ persisted }) => persisted && loaded().forEach(attempt(loadCase)));
setCompact(Boolean(config.choices.contact_sheet));
returnToPlace();
