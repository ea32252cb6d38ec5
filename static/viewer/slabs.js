// @ts-check
// A scan's slices. They come a few at a time, nearest first, so a slow link shows the first at once.

import { address, casePath } from "../lib/api.js";
import { toast } from "../lib/dom.js";

/** @typedef {import("../lib/types.js").Space} Space */

const KEPT = 120;

export class Slabs {
  /** By address, the least recently used first. @type {Map<string, HTMLImageElement>} */
  #images = new Map();
  #told = "";

  /** @param {string} id @param {Space} space @param {() => void} onLoad */
  constructor(id, space, onLoad) {
    this.id = id;
    this.space = space;
    this.onLoad = onLoad;
  }

  /**
   * Return the picture that holds a slice, and which of its slices that is. Null while it loads.
   * @param {string} scan
   * @param {number} axis
   * @param {number} index
   */
  find(scan, axis, index) {
    const { start, shape, slab } = this.space;
    const number = Math.floor((index - start[axis]) / slab), image = this.#request(scan, axis, number);
    if (!image.naturalWidth) return null;
    for (const near of [number - 1, number + 1]) if (near >= 0 && near * slab < shape[axis]) this.#request(scan, axis, near);
    return { image, place: (index - start[axis]) % slab };
  }

  /** @param {string} scan @param {number} axis @param {number} number */
  #request(scan, axis, number) {
    const source = address(casePath(this.id, "slabs", axis, number), { scan });
    const retry = () => this.#explainOrRetry(source);
    const image = this.#images.get(source) ?? Object.assign(new Image(), { onload: this.onLoad, onerror: retry, src: source });
    this.#images.delete(source);
    this.#images.set(source, image);
    for (const old of [...this.#images.keys()].slice(0, -KEPT)) this.#images.delete(old);
    return image;
  }

  /** A scan that cannot be read is named, and stays black. Any other failure may pass. @param {string} source */
  async #explainOrRetry(source) {
    const reply = await fetch(source).catch(() => null);
    if (reply?.status !== 422) return void setTimeout(() => this.#images.delete(source) && this.onLoad(), 2000);
    const { detail } = await reply.json();
    if (detail !== this.#told) toast(`This scan cannot be shown: ${detail}.`, { bad: true });
    this.#told = detail;
  }
}
