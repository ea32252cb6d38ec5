// @ts-check
// The REST API. Addresses are relative, so a proxy's prefix needs no thought.

/** @typedef {Record<string, unknown>} Query */

/** A refusal from the server or, with the status 0, the lack of any answer. */
export class ApiError extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {string} path @param {Query} query */
export function address(path, query = {}) {
  const search = new URLSearchParams();
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value !== "" && value != null) search.append(name, String(value));
  }
  return `api/v1/${path}${search.size ? `?${search}` : ""}`;
}

/** @param {string} id @param {(string | number)[]} rest */
export const casePath = (id, ...rest) => ["cases", ...[id, ...rest].map(encodeURIComponent)].join("/");

/** @param {string} path @param {Query} [query] */
export const get = (path, query) => call("GET", path, undefined, { query });

/**
 * Send a request now, and return its reply. Changes that can wait belong in the outbox.
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body] JSON, or a file
 * @param {{query?: Query, headers?: Record<string, string>, signal?: AbortSignal}} [options]
 * @returns {Promise<any>}
 */
export async function call(method, path, body, { query, headers, signal } = {}) {
  const isFile = body instanceof Blob;
  const sent = isFile ? body : JSON.stringify(body);
  let reply, content;
  try {
    reply = await fetch(address(path, query), {
      method,
      signal,
      body: sent,
      keepalive: !isFile && method !== "GET" && (sent ?? "").toString().length < 10_000, // outlives a closed tab
      headers: {
        "x-lesionqc": "",
        accept: "application/json",
        ...(body !== undefined && !isFile && { "content-type": "application/json" }),
        ...headers,
      },
    });
    content = reply.status === 204 ? null : await reply.json();
  } catch {
    if (reply?.status === 500) throw new ApiError("the server met an error, which its log shows", 500);
    // A proxy's error or sign-in page is no answer from lesionqc, whatever its status.
    throw new ApiError("the server cannot be reached", 0);
  }
  if (!reply.ok) throw new ApiError(content.detail ?? reply.statusText, reply.status);
  return content;
}

/**
 * Call `onChange` with the study's progress whenever anything in it has changed.
 * @param {string} revision
 * @param {(progress: any) => Promise<unknown>} onChange
 */
export function watch(revision, onChange, seconds = 2) {
  let seen = revision;
  async function look() {
    const progress = !document.hidden && await get("progress").catch(() => null);
    const state = progress && `${progress.revision}${progress.checking ? " checking" : ""}`;
    if (progress && state !== seen) {
      seen = state;
      await onChange(progress).catch(() => { seen = ""; });
    }
    setTimeout(look, seconds * 1000);
  }
  setTimeout(look, seconds * 1000);
}
