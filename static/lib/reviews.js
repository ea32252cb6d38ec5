// @ts-check
// A person's own review of a mask, counting the changes that are not saved yet.

/** @typedef {import("./types.js").MaskRow} MaskRow */
/** @typedef {import("./types.js").Judgement} Judgement */
/** @typedef {Partial<Judgement> & {case: string, method: string, version: string | null, decision: boolean, revision: number}} ReviewChange */

/** @type {import("./types.js").Verdict[]} */
export const VERDICTS = ["pass", "empty", "misclassified", "poor"];

export class Reviewer {
  /**
   * @param {() => ReviewChange[]} waiting
   * @param {{leads: boolean, settlesDisputes: boolean}} part
   */
  constructor(waiting, { leads, settlesDisputes }) {
    this.waiting = waiting;
    this.leads = leads;
    this.settlesDisputes = leads && settlesDisputes;
  }

  /**
   * Whether what this person says of a mask is a decision. A lead who is a party to a dispute
   * changes their own review, unless they came to settle disputes.
   * @param {MaskRow} mask
   */
  decides(mask) {
    const settles = mask.verdict === "disputed" && (this.settlesDisputes || !mask.own?.verdict);
    return this.leads && (mask.decided || settles);
  }

  /** @param {MaskRow} mask */
  unsaved(mask) {
    return this.waiting().filter((one) => one.case === mask.case && one.method === mask.method && one.version === mask.version);
  }

  /** @param {MaskRow} mask @returns {Judgement} */
  own(mask) {
    const saved = this.decides(mask) ? (mask.decided ? mask : mask.decision) : mask.own;
    const { verdict, reasons, note } = Object.assign({}, saved, ...this.unsaved(mask));
    return { verdict: verdict ?? null, reasons: reasons ?? [], note: note ?? "" };
  }

  /** Whether this person still has to say something of a mask. @param {MaskRow} mask */
  awaits(mask) {
    if (!mask.version || this.own(mask).verdict) return false;
    if (this.settlesDisputes) return mask.verdict === "disputed";
    return !mask.verdict || this.decides(mask) || this.unsaved(mask).some((one) => "verdict" in one);
  }

  /** What one key gives a mask. People who disagreed are not overruled by a rule of thumb. @param {MaskRow} mask */
  shortcut(mask) {
    return this.decides(mask) ? null : mask.shortcut;
  }

  /**
   * Return a change of some fields, and the fields that would take it back.
   * @param {MaskRow} mask
   * @param {Partial<Judgement>} fields
   * @returns {[ReviewChange, Partial<Judgement>]}
   */
  change(mask, fields, decision = this.decides(mask)) {
    const before = Object.entries(this.own(mask)).filter(([name]) => name in fields);
    const revision = decision ? mask.decision_revision : mask.revision;
    return [{ case: mask.case, method: mask.method, version: mask.version, decision, revision, ...fields }, Object.fromEntries(before)];
  }
}
