// @ts-check
// What the server tells every page about the study and the person.

/**
 * @type {{storage: string, role: string, hidden: string[], reasons: string[], revision: string,
 *   preparing: number, hasAtlas: boolean, choices: Record<string, any>}}
 */
export const config = JSON.parse(document.getElementById("config")?.textContent ?? "");

export const mayReview = config.role !== "viewer";
