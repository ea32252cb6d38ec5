// @ts-check
// Changes on their way to the server, in order. They wait in the browser's storage until it has
// answered, so they survive a lost connection, a reload and a closed tab.

import { ApiError } from "./api.js";

/**
 * @typedef {object} Change
 * @property {string} method
 * @property {string} path
 * @property {any} [body]
 * @property {Record<string, unknown>} [query]
 * @property {string} [case] The case that it changes, if it changes one.
 * @property {Record<string, unknown>} [shows] Fields that the case shows until the answer comes.
 * @property {boolean} [quiet] It is only a preference, so the page does not say that it is saved.
 */
/** @typedef {Change & {id: string, tab: string, key: string}} Entry */
/** @typedef {{reply?: any, error?: ApiError}} Outcome */

const REFUSALS = [400, 403, 404, 409, 413, 422]; // sending these again would not help
const MOST_CRASHES = 3;

export const randomId = () =>
  [...crypto.getRandomValues(new Uint32Array(3))].map((n) => n.toString(36).padStart(7, "0")).join("");

/** Fires "answered" or "stuck" with an entry and its outcome, and "change" whenever its state has changed. */
export class Outbox extends EventTarget {
  /** Why the first entry could not be sent. @type {ApiError | null} */
  failure = null;
  /** @type {Map<string, (outcome: Outcome) => void>} */
  #listeners = new Map();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #retry;
  #tab = randomId();
  #sending = false;
  #serial = 0;
  #crashes = 0;

  /**
   * @param {Storage} storage
   * @param {string} prefix of its keys there
   * @param {(entry: Entry) => Promise<unknown>} deliver
   */
  constructor(storage, prefix, deliver, retryMs = 1500) {
    super();
    this.storage = storage;
    this.prefix = prefix;
    this.deliver = deliver;
    this.retryMs = retryMs;
    /** @type {Entry[]} */
    this.waiting = [];
    this.#adopt(0);
  }

  /** Take over what other tabs have left unsent for some time. They may be closed. @param {number} ageMs */
  #adopt(ageMs) {
    const known = new Set(this.waiting.map((entry) => entry.key));
    const isOld = (/** @type {string} */ key) => Date.now() - parseInt(key.slice(this.prefix.length)) >= ageMs || !ageMs;
    const left = Object.keys(this.storage).filter((key) => key.startsWith(this.prefix) && !known.has(key) && isOld(key));
    this.waiting.push(...left.sort().map((key) => ({ ...JSON.parse(this.storage[key]), key })));
  }

  /** Queue a change. The promise gives the reply, or the refusal. @param {Change} change @returns {Promise<Outcome>} */
  send(change) {
    const id = randomId();
    const key = `${this.prefix}${Date.now()}.${String(this.#serial++).padStart(6, "0")}.${id}`;
    // A change that is made on top of waiting ones has seen them, even if an earlier page made them.
    const entry = { ...change, id, key, tab: this.waiting.at(-1)?.tab ?? this.#tab };
    this.waiting.push(entry);
    const outcome = new Promise((resolve) => this.#listeners.set(id, resolve));
    this.flush();
    this.storage.setItem(key, JSON.stringify(entry));
    return outcome;
  }

  async flush() {
    this.dispatchEvent(new Event("change"));
    if (this.#sending) return;
    this.#sending = true;
    clearTimeout(this.#retry);
    this.#adopt(2 * this.retryMs);
    while (this.waiting.length && await this.#sendFirst());
    this.#sending = false;
    if (this.waiting.length) this.#retry = setTimeout(() => this.flush(), this.retryMs);
    this.dispatchEvent(new Event("change"));
  }

  /** Return whether the server answered. */
  async #sendFirst() {
    const [entry] = this.waiting;
    /** @type {Outcome} */
    const outcome = await this.deliver(entry).then((reply) => ({ reply }), (error) => ({ error }));
    this.#crashes = outcome.error?.status === 500 ? this.#crashes + 1 : 0;
    const isStuck = this.#crashes === MOST_CRASHES; // it must not hold up the changes behind it
    if (outcome.error && !REFUSALS.includes(outcome.error.status) && !isStuck) {
      this.failure = outcome.error instanceof ApiError ? outcome.error : new ApiError(String(outcome.error), 0);
      return false;
    }
    [this.failure, this.#crashes] = [null, 0];
    this.waiting.shift();
    this.storage.removeItem(entry.key);
    this.dispatchEvent(new CustomEvent(isStuck ? "stuck" : "answered", { detail: { entry, ...outcome } }));
    this.#listeners.get(entry.id)?.(outcome);
    this.#listeners.delete(entry.id);
    return true;
  }
}
