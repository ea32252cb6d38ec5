// @ts-check
// The selection of cases. It lives in the page's address and nowhere else.

const OF_THE_PAGE = ["at", "queue", "page"];
const REPEATED = ["case", "fact"];

/**
 * Return the filters as the REST API takes them. Ticked cases narrow them.
 * @param {string} search
 * @param {string[]} ticked
 * @returns {Record<string, string | string[]>}
 */
export function selectionOf(search, ticked = []) {
  const query = new URLSearchParams(search);
  const entries = [...query].filter(([name, value]) => value && !OF_THE_PAGE.includes(name))
    .map(([name, value]) => [name, REPEATED.includes(name) ? query.getAll(name).filter(Boolean) : value]);
  return { ...Object.fromEntries(entries), ...(ticked.length && { case: ticked }) };
}

/** Whether a filter by method, if there is one, takes this method. @param {string} search @param {string} method */
export function takesMethod(search, method) {
  const named = new URLSearchParams(search).get("method");
  return !named || named === method || named.split(",").some((part) => part.trim() === method);
}

/** Return the query that a form of filters stands for. @param {Iterable<[string, unknown]>} fields */
export function searchOf(fields) {
  const chosen = [...fields].filter(([name, value]) => value && !(name === "sort" && value === "case"));
  return new URLSearchParams(chosen.map(([name, value]) => [name, String(value)])).toString();
}
