// @ts-check
// The correction that is open. The server holds it, and each step goes there in turn.

import { ApiError, call, casePath, get } from "../lib/api.js";
import { toast } from "../lib/dom.js";
import { outbox } from "../lib/state.js";
import { Voxels } from "../viewer/voxels.js";

/** @typedef {{volume_mm3: number | null, dice: number | null}} Measures */
/** @typedef {Measures & {steps: number, tentative: boolean, at_first: Measures, runs: number[][], revision: number, stale: boolean}} Stored */
/** @typedef {{action: string} & Record<string, any>} Step */
/** @typedef {{volume_mm3: number | null, share: number, slices: number[] | null, runs: number[][], added: number[][], after: Measures}} Preview */

/** Fires "change" whenever it looks different. */
export class Draft extends EventTarget {
  /** A step that is shown, and waits for a yes. @type {{step: Step, preview: Preview, removed: Voxels, added: Voxels} | null} */
  proposed = null;
  /** The latest step to preview. Those in between are skipped. @type {Step | null} */
  #wanted = null;
  #previewing = false;
  /** @type {Step[]} */
  #refused = [];

  /** @param {import("../lib/types.js").CaseView} view @param {Stored} stored */
  constructor(view, stored) {
    super();
    this.view = view;
    this.stored = stored;
    this.voxels = new Voxels(stored.runs);
  }

  /** The changes that are on their way to the server. */
  get waiting() {
    return outbox.waiting.filter((entry) => entry.path.startsWith(casePath(this.view.case, "draft")));
  }

  /** The steps among them that have not been undone. @returns {Step[]} */
  get unsent() {
    return this.waiting.reduce((steps, { body }) => (body ? [...steps, body] : steps.slice(0, -1)), /** @type {Step[]} */ ([]));
  }

  get holdsWork() {
    return !this.stored.tentative || this.waiting.some((entry) => !entry.body?.tentative);
  }

  get isPreviewing() {
    return this.#previewing;
  }

  /** @param {Step} step */
  take(step) {
    return this.send("POST", ["steps"], { step, quiet: step.tentative });
  }

  /** Return false if only the start is left. */
  undo() {
    const steps = this.waiting.reduce((sum, entry) => sum + (entry.method === "POST" ? 1 : -1), this.stored.steps);
    return steps > 1 && Boolean(this.send("DELETE", ["steps", "last"]));
  }

  /** @param {string} method @param {string[]} path @param {{step?: Step, query?: object, quiet?: boolean}} [options] */
  async send(method, path, { step, query, quiet } = {}) {
    const { revision } = this.stored, where = casePath(this.view.case, "draft", ...path);
    const sent = outbox.send(step ? { method, path: where, body: { ...step, revision }, quiet } : { method, path: where, query: { ...query, revision } });
    this.cancel();
    const outcome = await sent;
    if (outcome.reply?.runs) this.stored = outcome.reply;
    else if (outcome.error) this.stored = await get(casePath(this.view.case, "draft"));
    if (outcome.error?.status === 409 && step && !step.tentative) this.#offerAgain(step);
    this.voxels = new Voxels(this.stored.runs);
    this.#changed();
    return outcome;
  }

  /** @param {Step} step */
  #offerAgain(step) {
    this.#refused.push(step);
    const run = () => Promise.all(this.#refused.splice(0).map((own) => this.take(own)));
    toast("Some of your steps were not taken.", { action: { label: "Apply them to the mask as it is now", run } });
  }

  /** Show what a step would do. Return why it cannot be done, if it cannot. @param {Step} step */
  async propose(step) {
    this.#wanted = step;
    if (this.#previewing) return null;
    this.#previewing = true;
    this.#changed();
    try {
      while (this.#wanted && this.proposed?.step !== this.#wanted) await this.#previewWanted(this.#wanted);
      return null;
    } catch (error) {
      this.#wanted = this.proposed = null;
      if (error instanceof ApiError && error.status === 422) return error.message;
      throw error;
    } finally {
      this.#previewing = false;
      this.#changed();
    }
  }

  cancel() {
    this.#wanted = this.proposed = null;
    this.#changed();
  }

  /** @param {Step} step */
  async #previewWanted(step) {
    if (this.waiting.length) return new Promise((resolve) => outbox.addEventListener("change", resolve, { once: true }));
    /** @type {Preview} */
    const preview = await call("POST", casePath(this.view.case, "draft", "preview"), step);
    if (this.#wanted) this.proposed = { step, preview, removed: new Voxels(preview.runs), added: new Voxels(preview.added) };
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
