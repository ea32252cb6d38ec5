// @ts-check
// The case on the review page: moving to it, and drawing its picture and its panel.

import { casePath, get } from "../lib/api.js";
import { config, mayReview } from "../lib/config.js";
import { $, attempt, fill, h } from "../lib/dom.js";
import { takesMethod } from "../lib/filters.js";
import { millilitres, sentence } from "../lib/format.js";
import { scansOf } from "../lib/look.js";
import { redraw } from "../lib/redraw.js";
import { caseOf, changes, loadCase, outbox, reviewer } from "../lib/state.js";
import * as viewer from "../viewer/viewer.js";
import { drawAnatomy } from "./anatomy.js";
import { drawCards } from "./cards.js";
import * as deck from "./deck.js";

/** @typedef {import("../lib/types.js").MaskRow} MaskRow */
/** @typedef {import("../lib/types.js").CaseView} CaseView */

const FRESH_MS = 10_000, LINGER_MS = 1000;

/**
 * `view` is null until the case's picture is on the screen: nothing unseen can be given a verdict.
 * @type {{place: number, view: CaseView | null, selected: string | null, explaining: string | null,
 *   marked: string | null, hidden: string[], since: number}}
 */
export const current = { place: 0, view: null, selected: null, explaining: null, marked: null, hidden: [], since: 0 };
export const reviewable = () => current.view?.masks.filter((mask) => mask.version) ?? [];
export const selectedMask = () => reviewable().find((mask) => mask.method === current.selected);
/** The masks that the page's filter takes. */
const wanted = () => reviewable().filter((mask) => takesMethod(location.search, mask.method));
export const awaited = () => wanted().filter((mask) => reviewer.awaits(mask));

let turn = 0;

/** @param {number} place */
export async function goTo(place) {
  const mine = ++turn;
  viewer.close();
  Object.assign(current, { place: Math.max(0, Math.min(place, deck.ids.length)), view: null });
  if (current.place === deck.ids.length) await deck.topUp(current.place);
  const id = deck.ids.at(current.place);
  drawPlace(id);
  if (id === undefined) return showTheEnd();
  try {
    const entry = deck.request(id);
    const known = entry.value && caseOf(id);
    // No `await` when both are ready: the case is then painted in the same frame as the key.
    const ready = known && deck.pictureOf(known).value;
    if (!ready) $("#picture").classList.add("waiting");
    $("#reviewing").inert = !ready;
    const view = known ?? await entry.promise;
    const image = ready || await deck.pictureOf(view).promise;
    if (mine !== turn) return;
    if (caseOf(id)?.picture !== view.picture) return goTo(place);
    Object.assign(current, { view: caseOf(id), explaining: null, marked: null, hidden: [], since: performance.now() });
    current.selected = (awaited()[0] ?? wanted()[0] ?? reviewable()[0])?.method;
    showPicture(image);
    drawPanel();
    setTimeout(() => deck.prefetch(current.place));
    // Someone who stays on a case often opens the viewer, so the server reads its volumes now.
    setTimeout(() => mine === turn && view.picture && get(casePath(id, "space")).catch(() => {}), LINGER_MS);
    if (Date.now() - entry.since > FRESH_MS) loadCase(id).catch(() => {});
  } catch (error) {
    if (mine !== turn) return;
    const again = h("button.primary", { onclick: () => goTo(place) }, "Try again");
    showMessage("This case cannot be shown", sentence(/** @type {Error} */ (error).message), again);
  }
}

/** Take in a newer state of some case. If its picture has changed, it has to be seen anew. @param {string} id */
export function follow(id) {
  const view = caseOf(id);
  if (!view || id !== current.view?.case) return;
  if (view.picture !== current.view.picture && $("#correcting").hidden) return void goTo(current.place);
  current.view = { ...view, picture: current.view.picture };
  drawPanel();
}

/** Show the case as it is now, after something that this page did has changed it. */
export async function refresh() {
  if (current.view) await loadCase(current.view.case);
}

/** @param {string[]} names */
export function setHidden(names) {
  current.hidden = names;
  drawPanel();
  return redrawPicture();
}

export async function redrawPicture() {
  const { view, hidden } = current;
  if (!view) return;
  viewer.restyle(hidden);
  if (viewer.isOpen()) return; // it is drawn when the viewer closes
  const entry = deck.pictureOf(view, hidden);
  const image = entry.value ?? await entry.promise;
  if (current.view?.case === view.case && deck.pictureOf(current.view, current.hidden) === entry) showPicture(image);
}

/** @param {string | null} name */
export function toggle(name) {
  const { hidden } = current;
  return name && setHidden(hidden.includes(name) ? hidden.filter((other) => other !== name) : [...hidden, name]);
}

/** @param {MaskRow} [mask] */
export function select(mask) {
  if (mask) Object.assign(current, { selected: mask.method, marked: null, explaining: null });
  drawPanel();
  $("#masks .selected")?.scrollIntoView({ block: "nearest" });
}

/** @param {{voxel?: number[] | null, mm?: number[] | null}} [where] */
export const openViewer = (where) => current.view && viewer.open(current.view, current.hidden, where);

export function drawPanel() {
  const { view } = current;
  if (!view) return;
  Object.assign($("#reviewing"), { inert: false, hidden: !$("#correcting").hidden });
  drawAbout(view);
  drawScans(view);
  drawCards($("#masks"), view, {
    ...current,
    select,
    toggle: attempt((mask) => toggle(mask.method)),
    jump: attempt((hint) => openViewer({ mm: hint.point_mm })),
    marked: (mask) => { current.marked = mask.method; },
  });
  if (mayReview) drawButtons(view);
  drawAnatomy(view, current.selected);
}

/** @param {CaseView} view */
function drawAbout(view) {
  const volume = view.masks.find((mask) => mask.expert_volume_mm3 != null)?.expert_volume_mm3;
  const facts = Object.entries(view.facts).slice(0, 4).map(([name, value]) => `${name}: ${value}`);
  const expert = view.has_expert ? `Expert${volume == null ? "" : ` ${millilitres(volume)}`}, in white` : "No expert's mask";
  const state = view.resolved ? "resolved" : view.state;
  fill($("#case-state"), state !== "unreviewed" && h(`span.chip.${view.resolved ? "approved" : state.replace(" ", "-")}`, {}, state));
  redraw($("#about"),
    h("p.quiet", {}, [expert, !view.has_scan && "no scan", ...facts].filter(Boolean).join(" · ")),
    view.excluded && h("p.notice.bad", {}, `Excluded: ${view.excluded}`),
    view.draft && h("p.notice", {}, "You have an unsaved correction here. Press c to go on with it."),
    view.notes.map((note) => h("p.notice", {}, note)));
}

/** @param {CaseView} view */
function drawScans(view) {
  const shown = scansOf(view);
  redraw($("#scans"), view.scans.length > 1 && [
    view.scans.map((name) => h("button", { value: name, "data-key": name, "aria-pressed": shown.includes(name), title: "Show it (i)" }, name.toUpperCase())),
    h("button.plain", { value: "beside", title: "Show another beside it (q)" }, "side by side"),
  ]);
}

/** @param {CaseView} view */
function drawButtons(view) {
  const open = awaited();
  const canPass = !view.has_expert && open.every((mask) => !mask.suggestion && !reviewer.decides(mask));
  const [words, key] = !open.length ? ["Next case", "Enter"]
    : open.some((mask) => reviewer.shortcut(mask)) ? ["Accept the suggestions", "Enter"]
    : canPass ? [`Pass ${open.length > 1 ? "all" : "it"} and go on`, "g"]
    : ["Give a verdict", "p e m o"];
  $("#accept").dataset.key = key;
  redraw($("#accept"), `${words} `, h("kbd", {}, key));
  redraw($("#later"), view.later ? "Not later" : "Later");
  redraw($("#exclude"), view.excluded ? "Include" : "Exclude");
}

/** @param {string | undefined} id */
function drawPlace(id) {
  const total = deck.ids.length;
  fill($("#case-state"));
  $("#case-name").textContent = id ?? "Review";
  $("#place").textContent = id === undefined ? "" : `${current.place + 1} of ${total}`;
  Object.assign($("#done"), { max: total || 1, value: current.place });
  const address = new URL(location.href);
  if (id === undefined) address.searchParams.delete("at");
  else address.searchParams.set("at", id);
  setTimeout(() => history.replaceState(null, "", address));
}

/** @param {HTMLElement | null} image */
function showPicture(image) {
  $("#picture").classList.remove("waiting");
  fill($("#picture"), image ?? h("p.quiet", {}, "No picture: none of this case's files can be read."));
}

/** @param {string} title @param {string} words @param {unknown[]} actions */
function showMessage(title, words, ...actions) {
  $("#reviewing").hidden = true;
  showPicture(h("div.card.alone", {}, h("h2", {}, title), h("p", {}, words), actions));
}

function showTheEnd() {
  const link = (/** @type {string} */ href, /** @type {string} */ words, kind = "") => h(`a.button.${kind}`, { href }, words);
  showMessage(
    deck.ids.length ? "That was the last case" : "Nothing to review here",
    deck.ids.length ? "The list shows what is left, such as cases that you put off." : "No case fits this filter, or others have them all.",
    link("cases", "Cases", "primary"), link("export", "Export"), !config.hidden.length && link("results", "Results"));
}

changes.addEventListener("case", (event) => follow(/** @type {CustomEvent} */ (event).detail));
outbox.addEventListener("change", () => outbox.failure && drawPanel());
viewer.events.addEventListener("closed", () => setTimeout(attempt(redrawPicture)));
// Another tab may have changed this case meanwhile.
document.addEventListener("visibilitychange", () => document.hidden || refresh().catch(() => {}));
