// @ts-check
// What every page does: saying whether changes are saved, filters, and forms for the REST API.

import { call, get } from "../lib/api.js";
import { $, $$, attempt, h, toast } from "../lib/dom.js";
import { searchOf } from "../lib/filters.js";
import { bodyOf, changesOf } from "../lib/forms.js";
import { changes, outbox } from "../lib/state.js";

/** @typedef {import("../lib/dom.js").AnyElement} AnyElement */

const SCROLLED = "lesionqc.scrolled";
let lastOutcome = "";

function showSaved() {
  const { failure } = outbox;
  const waiting = outbox.waiting.filter((entry) => !entry.quiet).reduce((sum, entry) => sum + (entry.body?.reviews?.length ?? 1), 0);
  if (waiting && !failure) lastOutcome = lastOutcome === "not saved" && refusedJustNow ? lastOutcome : "saved";
  const held = failure && waiting;
  const mark = $("#saved");
  mark.classList.toggle("unsaved", Boolean(held) || (!waiting && lastOutcome === "not saved"));
  mark.title = held ? `${failure.message}. Your changes are kept in this browser, and sent as soon as possible.` : "";
  if (held) mark.textContent = `${waiting} not saved: ${failure.status === 401 ? "sign in again" : "retrying"}`;
  else mark.textContent = waiting ? "saving…" : lastOutcome;
}

/** A refusal stays in view until the changes that were queued with it have gone, and a new one comes. */
let refusedJustNow = false;
changes.addEventListener("refused", () => { [lastOutcome, refusedJustNow] = ["not saved", true]; });
outbox.addEventListener("change", () => {
  showSaved();
  if (!outbox.waiting.length) refusedJustNow = false;
});
addEventListener("beforeunload", (event) => {
  if (outbox.failure && outbox.waiting.some((entry) => !entry.quiet)) event.preventDefault();
});
outbox.flush(); // what an earlier page left unsent goes out from this one

// A browser refills a form on Back, with a choice that the address no longer has.
addEventListener("pageshow", () => setTimeout(() => $$("[data-filters]").forEach((form) => form.reset())));

document.addEventListener("change", (event) => {
  const { form, type } = /** @type {AnyElement} */ (event.target);
  if (form?.matches("[data-filters], [data-on-change]") && type !== "search") form.requestSubmit();
});

document.addEventListener("click", (event) => {
  if (!/** @type {AnyElement} */ (event.target).closest("[data-keep-place] a")) return;
  sessionStorage[SCROLLED] = JSON.stringify({ top: scrollY, open: $$("details[id][open]").map((part) => part.id) });
});
document.addEventListener("click", attempt(({ target }) => {
  const table = target.dataset?.copy && $(target.dataset.copy);
  if (!table) return;
  // As a table for a word processor, and as tab-separated text for the rest. It works without HTTPS too.
  const rows = $$("tr", table).map((row) => $$("th, td", row).map((cell) => ($(".unseen", cell) ? "" : (cell.textContent ?? "").trim())));
  const plain = h("table", {}, rows.map((row) => h("tr", {}, row.map((text) => h("td", {}, text)))));
  document.addEventListener("copy", (event) => {
    event.preventDefault();
    event.clipboardData?.setData("text/html", plain.outerHTML);
    event.clipboardData?.setData("text/plain", rows.map((row) => row.map((text) => text.replace(/^[=+@-]/, "'$&")).join("\t")).join("\n"));
  }, { once: true });
  toast(document.execCommand("copy") ? "Copied" : "This browser does not allow copying.");
}));
if (sessionStorage[SCROLLED]) {
  const { top, open } = JSON.parse(sessionStorage[SCROLLED]);
  sessionStorage.removeItem(SCROLLED);
  for (const part of $$("details[id]")) part.open = open.includes(part.id);
  scrollTo({ top });
}

document.addEventListener("submit", attempt(async (/** @type {SubmitEvent} */ event) => {
  const form = /** @type {AnyElement & HTMLFormElement} */ (event.target);
  if (form.matches("[data-filters]")) {
    event.preventDefault();
    const target = new URL(form.getAttribute("action") ?? location.pathname, location.href);
    target.search = searchOf(new FormData(form));
    location.assign(target);
  } else if (form.dataset.api) {
    event.preventDefault();
    const question = form.dataset.confirm ?? (!$(":checked", form) && form.dataset.confirmNone);
    const canQueue = "onChange" in form.dataset && form.dataset.revision; // a second change, not a second click
    if ((canQueue || !form.ariaBusy) && (!question || confirm(question))) await submit(form);
  }
}));

/** @param {AnyElement} form */
async function submit(form) {
  const [method, path] = (form.dataset.api ?? "").split(" ");
  const fields = method === "PATCH" ? changesOf(form) : bodyOf(form);
  const revision = form.dataset.revision && Number(form.dataset.revision);
  form.ariaBusy = "true";
  const busy = form.dataset.busy && form.appendChild(h("span.quiet.busy", { role: "status" }, form.dataset.busy));
  try {
    // What has a revision can safely wait in the outbox. The rest is of use only with its answer.
    const { reply, error } = form.dataset.revision
      ? await outbox.send({ method, path, body: { ...fields, revision } })
      : { reply: await call(method, path, method === "DELETE" ? undefined : fields), error: null };
    if (error) return toast("Load the page again to see how things stand.", { action: { label: "Reload", run: () => location.reload() } });
    if (reply?.secret) return showSecret(reply);
    if (reply?.finished_at !== undefined) await untilLooked(reply);
    if (!outbox.waiting.some((entry) => !entry.quiet)) form.dataset.then ? location.assign(form.dataset.then) : location.reload();
  } finally {
    form.ariaBusy = null;
    if (busy) busy.remove();
  }
}

/** Wait for a job, but not for all the cases that it may have to prepare. @param {{id: number, finished_at: string}} job */
async function untilLooked(job) {
  for (let tries = 0; tries < 25 && !job.finished_at; tries++) {
    await new Promise((resolve) => setTimeout(resolve, 200));
    job = await get(`jobs/${job.id}`);
  }
}

/** @param {{secret: string, link: string | null}} issued */
function showSecret({ secret, link }) {
  const field = h("input", {
    id: "secret", readonly: "", "aria-label": link ? "Link" : "Token",
    value: link ? new URL(link, location.href).href : secret,
  });
  const copy = attempt(async () => {
    field.select();
    await navigator.clipboard.writeText(field.value);
    toast("Copied");
  });
  const dialog = h("dialog.broad", { "aria-label": "Shown once", onclose: () => location.reload() },
    h("form", { method: "dialog" },
      h("h2", {}, link ? "A sign-in link" : "A token"),
      h("p.quiet", {}, `It is shown only now. ${link ? "It works once, within a week." : "Keep it like a password."}`),
      field,
      h("div.actions", {}, navigator.clipboard && h("button", { type: "button", onclick: copy }, "Copy"),
        h("button.primary", {}, "Done"))));
  document.body.append(dialog);
  dialog.showModal();
  field.select();
}
