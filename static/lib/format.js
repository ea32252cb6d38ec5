// @ts-check
// Numbers, times and sentences as people read them.

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} mm3 */
export function millilitres(mm3) {
  const mL = mm3 / 1000;
  return `${mL >= 100 ? Math.round(mL) : Number(mL.toPrecision(mL >= 1 ? 3 : 2))} mL`;
}

/** @param {string} stamp */
export const when = (stamp) => new Date(stamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
