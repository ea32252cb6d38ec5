// @ts-check
// The review page: what each key and button does.

import { casePath, get } from "../lib/api.js";
import { mayReview } from "../lib/config.js";
import { $, $$, attempt, toast } from "../lib/dom.js";
import { millilitres } from "../lib/format.js";
import { bindKeys } from "../lib/keys.js";
import { changeLook, look, scansOf } from "../lib/look.js";
import { exclude, putOff, review, reviewer, undo } from "../lib/state.js";
import * as correction from "./correct.js";
import * as viewer from "../viewer/viewer.js";
import { awaited, current, drawPanel, goTo, openViewer, redrawPicture, reviewable, select, selectedMask, setHidden, toggle } from "./current.js";
import * as deck from "./deck.js";
import { showHistory } from "./history.js";

/** @typedef {import("../lib/types.js").MaskRow} MaskRow */
/** @typedef {import("../lib/types.js").Verdict} Verdict */

const GLANCE_MS = 250; // a key that comes sooner was meant for the case before
const next = () => goTo(current.place + 1);
const previous = () => goTo(current.place - 1);
/** The case on the screen. Keys and buttons that use it work only while there is one. */
const view = () => /** @type {import("../lib/types.js").CaseView} */ (current.view);
const isNew = () => performance.now() - current.since < GLANCE_MS;

/**
 * Give each mask that still awaits one the verdict that `choose` has for it, and go on if that was all.
 * @param {(mask: MaskRow) => Verdict | null} choose
 */
function finishCase(choose) {
  const open = awaited();
  if (open.length && isNew()) return toast("Too quick: this is a new case.");
  const left = open.find((mask) => !choose(mask));
  review(open.filter(choose).map((mask) => [mask, { verdict: choose(mask) }]));
  if (!left) return next();
  select(left);
  toast(`${left.label} takes a verdict of its own: ${whyNoShortcut(left)}.`);
}

/** @param {MaskRow} mask */
function whyNoShortcut(mask) {
  if (reviewer.decides(mask)) return "it is disputed";
  if (mask.suggestion) return "it overlaps the expert's too little";
  return view().has_expert ? "there is no suggestion for it" : "with no expert's mask, g passes the case";
}

const accept = () => finishCase((mask) => reviewer.shortcut(mask));
const passCase = () => view().has_expert
  ? toast("This case has an expert's mask: Enter accepts the suggestions, and p passes one mask.")
  : finishCase((mask) => (reviewer.decides(mask) ? null : mask.shortcut ?? "pass"));

/** @param {Verdict} verdict */
function setVerdict(verdict) {
  const mask = selectedMask();
  if (!mask) return;
  review([[mask, { verdict }]]);
  if (verdict === "empty" && mask.volume_mm3) toast(`${mask.label} is flagged as empty, but holds ${millilitres(mask.volume_mm3)}. u undoes it.`);
  const order = methods(), open = awaited();
  select(open.find((other) => order.indexOf(other.method) > order.indexOf(mask.method)) ?? open[0] ?? mask);
  current.marked = mask.method;
}

/** @param {number} step */
function moveSelection(step) {
  const masks = reviewable();
  select(masks.at((masks.findIndex((mask) => mask.method === current.selected) + step) % masks.length));
}

/** A note or a reason is for the mask just marked, although the selection has moved on. */
const toExplain = () => current.marked ?? current.selected;

function offerReasons() {
  current.explaining = current.explaining ? null : toExplain();
  drawPanel();
}

function writeNote() {
  const card = $$(".mask").find((one) => one.dataset.method === toExplain());
  if (card) $(".note", card)?.focus();
}

function undoLast() {
  const last = undo();
  if (!last) return toast("There is nothing to undo on this page.");
  toast(last.advice ?? `Undone in ${last.case}.`);
  return goTo(deck.ids.indexOf(last.case));
}

function toggleLater() {
  if (isNew()) return toast("Too quick: this is a new case.");
  const { later } = view();
  putOff(view(), !later);
  if (!later) return next();
}

function toggleExclusion() {
  if (view().excluded) return exclude(view(), { reason: null });
  $("#exclusion form").reset();
  $("#exclusion").returnValue = "";
  $("#exclusion").showModal();
  const shown = view();
  $("#exclusion").onclose = attempt(() => {
    if ($("#exclusion").returnValue !== "confirm") return;
    exclude(shown, { reason: $("#exclusion [name=reason]").value, note: $("#exclusion [name=note]").value });
    return next();
  });
}

/** @param {Record<string, unknown>} change */
async function restyle(change) {
  changeLook(change);
  drawPanel();
  if (!change.palette) return redrawPicture().then(() => deck.prefetch(current.place));
  deck.forgetAll(); // the cards' colours come with each case
  return goTo(current.place);
}

/** @param {string} name @param {number} step @param {number} low @param {number} high */
const nudge = (name, step, low, high) =>
  restyle({ [name]: Math.min(high, Math.max(low, Math.round((look[name] + step) * 100) / 100)) });
/** @param {string} name @param {string} one @param {string} other */
const either = (name, one, other) => restyle({ [name]: look[name] === one ? other : one });
const methods = () => view().masks.map((mask) => mask.method);

function solo() {
  const others = methods().filter((method) => method !== current.selected);
  return setHidden(String(others) === String(current.hidden) ? [] : others);
}

/** @type {string[] | null} */
let beforeBlink = null;
const blink = {
  run() {
    [beforeBlink, viewer.extras.isHidden] = [current.hidden, true];
    return setHidden(["expert", ...methods()]);
  },
  release() {
    viewer.extras.isHidden = false;
    if (beforeBlink) setHidden(beforeBlink);
    beforeBlink = null;
  },
};

/** Show the next of the case's scans. @param {"scan" | "beside"} which */
function cycleScans(which) {
  const { scans } = view(), [first, second = ""] = scansOf(view());
  if (scans.length < 2) return toast("This case has no other scan.");
  const choices = which === "scan" ? scans.filter((name) => name !== second) : ["", ...scans.filter((name) => name !== first)];
  if (choices.length < 2) return restyle({ scan: second, beside: first });
  return chooseScan(which, choices[(choices.indexOf(which === "scan" ? first : second) + 1) % choices.length]);
}

/** @param {string} which @param {string} name */
const chooseScan = (which, name) => restyle({ [which]: which === "scan" && name === view().scans[0] ? "" : name });

/** @param {number} way */
async function toCluster(way) {
  if (!viewer.isOpen()) await openViewer();
  await viewer.toCluster(way);
}

async function toggleAbnormal() {
  if (!viewer.isOpen()) await openViewer();
  await viewer.toggleAbnormal();
}

function openLook() {
  for (const field of $$("#look [name]")) field.value = look[field.name];
  $("#look").showModal();
}

function startCorrecting() {
  const marked = reviewable().find((mask) => mask.method === current.marked);
  const flagged = marked && !["pass", null].includes(reviewer.own(marked).verdict);
  const saved = reviewable().find((mask) => mask.kind === "correction"); // or saving would undo it
  return correction.start(view(), { mask: saved?.method ?? (flagged ? marked.method : current.selected) });
}

const openHistory = () => showHistory(view(), (version) => correction.start(view(), { mask: current.selected, version }));

const shown = () => current.view !== null;
const browsing = () => !correction.isActive();
const viewing = () => shown() && browsing();
const reviewing = () => viewing() && mayReview;
/** @param {string} key @param {Verdict} verdict */
const verdictKey = (key, verdict) => ({ keys: [key], words: `Selected mask: ${verdict}`, run: () => setVerdict(verdict), when: reviewing });

/** @type {Record<string, import("../lib/types.js").KeyBinding[]>} */
const KEYS = {
  Verdicts: [
    { keys: ["Enter", "a"], words: "Accept the suggestions, and go on", run: accept, when: reviewing },
    { keys: ["g"], words: "Pass a case with no expert's mask, and go on", run: passCase, when: reviewing },
    verdictKey("p", "pass"), verdictKey("e", "empty"), verdictKey("m", "misclassified"), verdictKey("o", "poor"),
    { keys: ["r"], words: "Number the reasons, or stop", run: offerReasons, when: reviewing },
    { keys: [..."123456789"], shown: ["1", "9"], words: "Then: give a reason", when: () => reviewing() && current.explaining !== null,
      run: (key) => $$(".reasons.numbered button")[Number(key) - 1]?.click() },
    { keys: ["n"], words: "Note", run: writeNote, when: reviewing },
    { keys: ["u"], words: "Undo", run: undoLast, when: () => browsing() && mayReview },
    { keys: ["l"], words: "Come back later", run: toggleLater, when: reviewing },
    { keys: ["x"], words: "Exclude the case", run: toggleExclusion, when: reviewing },
    { keys: ["h"], words: "History", run: openHistory, when: viewing },
  ],
  Moving: [
    { keys: ["ArrowRight", "j"], words: "Next case", run: next, when: browsing, repeats: true },
    { keys: ["ArrowLeft", "k"], words: "Previous case", run: previous, when: browsing, repeats: true },
    { keys: ["ArrowUp", "ArrowDown"], words: "In the viewer: through the slices", when: viewer.isOpen, repeats: true,
      run: (key) => viewer.step(key === "ArrowUp" ? 1 : -1) },
    { keys: ["ArrowUp", "ArrowDown"], words: "Select a mask", when: viewing, run: (key) => moveSelection(key === "ArrowUp" ? -1 : 1) },
    { keys: [..."123456789"], shown: ["1", "9"], words: "Select a mask by its number", when: viewing,
      run: (key) => select(reviewable().find((mask) => mask.tag === key)) },
  ],
  Looking: [
    { keys: ["v"], words: "Open the viewer, or click the picture", when: viewing, run: () => (viewer.isOpen() ? viewer.close() : openViewer()) },
    { keys: ["z"], words: "Next cluster, in the viewer", when: shown, run: () => toCluster(1) },
    { keys: ["Backspace"], words: "Previous cluster", when: shown, run: () => toCluster(-1) },
    { keys: ["i"], words: "Next scan, such as ADC or a CT window", when: shown, run: () => cycleScans("scan") },
    { keys: ["q"], words: "A second scan beside it", when: shown, run: () => cycleScans("beside") },
    { keys: [";"], words: "What looks abnormal in the scan", when: shown, run: toggleAbnormal },
    { keys: ["/"], words: "In the viewer: enlarge the next plane", when: viewer.isOpen, run: viewer.nextPlane },
    { keys: ["t"], words: "Hide or show the selected mask", run: () => toggle(current.selected), when: shown },
    { keys: ["w"], words: "Hide or show the expert's", run: () => toggle("expert"), when: shown },
    { keys: ["s"], words: "Solo the selected mask", run: solo, when: shown },
    { keys: ["b"], words: "Hold to see the scan alone", ...blink, when: shown },
    { keys: ["f"], words: "Outline or fill", run: () => either("style", "fill", "outline") },
    { keys: ["d"], words: "Hit, missed and false", run: () => either("style", "agreement", "outline") },
    { keys: ["y"], words: "Methods side by side", run: () => either("arrangement", "side-by-side", "together") },
    { keys: ["[", "]"], words: "Opacity", run: (key) => nudge("opacity", key === "[" ? -0.1 : 0.1, 0.1, 1) },
    { keys: [",", "."], words: "Contrast", run: (key) => nudge("contrast", key === "," ? -0.25 : 0.25, 0.5, 3) },
    { keys: ["?"], words: "This sheet", run: () => $("#help").showModal() },
  ],
  Correcting: [
    { keys: ["c"], words: "Open the case's correction, or start one from a mask", run: startCorrecting, when: reviewing },
    ...correction.KEYS,
    { keys: ["Escape"], words: "Back to the screenshot", run: viewer.close, when: viewer.isOpen },
  ],
};
bindKeys(KEYS);

/** @param {{target: HTMLElement, offsetX: number, offsetY: number}} click */
async function openViewerAt({ target, offsetX, offsetY }) {
  if (!target.matches("img") || !shown()) return;
  const [x, y] = [offsetX / target.clientWidth, offsetY / target.clientHeight].map((share) => Math.min(Math.max(share, 0), 1));
  await openViewer({ voxel: await get(casePath(view().case, "voxel"), { ...look, hide: current.hidden, x, y }) });
}

/** The second click of a double click would fall on the next case, or undo one thing more. @param {() => unknown} run */
const single = (run) => (/** @type {MouseEvent} */ { detail }) => detail < 2 && run();

const clicks = {
  previous, next,
  exclude: single(toggleExclusion),
  undo: single(undoLast),
  later: single(toggleLater),
  correct: single(startCorrecting),
  accept: single(() => ($("#accept").dataset.key === "g" ? passCase() : accept())),
  picture: openViewerAt,
  scans: (/** @type {any} */ { target: { value } }) => value && (value === "beside" ? cycleScans("beside") : chooseScan("scan", value)),
  anatomy: (/** @type {any} */ { target }) => target.value === "abnormal" && toggleAbnormal(),
  "open-look": openLook,
  "open-viewer": () => openViewer(),
  "open-history": openHistory,
  "open-help": () => $("#help").showModal(),
  "open-filters": () => $("#filters").showModal(),
};
for (const [id, handler] of Object.entries(clicks)) $(`#${id}`)?.addEventListener("click", attempt(handler));
$("#look").addEventListener("change", attempt(({ target }) =>
  restyle({ [target.name]: target.type === "range" ? target.valueAsNumber : target.value })));
$("#reviewing").hidden = true;
attempt(async () => goTo(await deck.open()))();
