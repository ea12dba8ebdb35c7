/** Requests to the public API. URLs are relative, so a proxy may serve all under a prefix. */
import { queryText } from "./route.js";
import { tokenHeaders } from "./token.js";

/** @typedef {import("./route.js").Parameters} Parameters */

export class Problem extends Error {
  /**
   * @param {number} status 0 if there was no answer
   * @param {string} word the end of the problem's type
   * @param {string} detail
   */
  constructor(status, word, detail) {
    super(detail);
    this.status = status;
    this.word = word;
  }

  get needsToken() {
    return this.status === 401 || this.status === 403;
  }
}

/**
 * @param {number} status
 * @param {string} body
 */
function problemOf(status, body) {
  try {
    const { type, detail } = JSON.parse(body);
    return new Problem(status, type.split("/").pop(), detail);
  } catch {
    return new Problem(status, "", `the answer was HTTP ${status}; check any proxy in between`);
  }
}

/**
 * Keeps each number as it was written, for JSON.stringify to give back: a double would round a
 * 64-bit integer.
 * @param {string} _name
 * @param {unknown} value
 * @param {{source: string}} [context]
 */
function keepDigits(_name, value, context) {
  if (typeof value !== "number") return value;
  if (context) return Reflect.get(JSON, "rawJSON")(context.source);
  if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  throw new Problem(200, "", "this browser would round a number in the row; use the curl line");
}

/**
 * @param {string} table
 * @param {string} rest
 */
export function tablePath(table, rest = "") {
  return `v1/tables/${encodeURIComponent(table)}${rest}`;
}

/**
 * For a part of a view that may fail alone: the answer, or the Problem in its place.
 * @template T
 * @param {Promise<T>} request
 * @returns {Promise<T | Problem>}
 */
export function orProblem(request) {
  return request.catch((error) => (error instanceof Problem ? error : Promise.reject(error)));
}

/** The requests of one load, which end together. */
export class Api {
  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.signal = signal;
    /** @type {string[]} */
    this.targets = [];
  }

  /**
   * @param {string} path
   * @param {Parameters} parameters
   */
  async text(path, parameters) {
    const target = path + queryText(parameters);
    if (!parameters.cursor) this.targets.push(target);
    // Over plain HTTP the server cannot tell a script from a navigation, and its Basic challenge
    // would open the browser's own dialogue unless credentials are off.
    const credentials = isSecureContext ? "same-origin" : "omit";
    const options = {
      headers: tokenHeaders(),
      signal: this.signal,
      cache: "no-store",
      credentials,
    };
    let response, body;
    try {
      const url = new URL(target, location.origin + location.pathname);
      response = await fetch(url, /** @type {RequestInit} */ (options));
      body = await response.text();
    } catch {
      this.signal.throwIfAborted();
      throw new Problem(0, "", "the server does not answer; check that tidemark is running");
    }
    if (!response.ok) throw problemOf(response.status, body);
    return body;
  }

  /**
   * @param {string} path
   * @param {Parameters} parameters
   * @returns {Promise<any>}
   */
  async get(path, parameters = {}) {
    return JSON.parse(await this.text(path, parameters));
  }

  /**
   * For answers that hold a table's values.
   * @param {string} path
   * @param {Parameters} parameters
   * @returns {Promise<any>}
   */
  async getExact(path, parameters) {
    return JSON.parse(await this.text(path, parameters), keepDigits);
  }

  /** @returns {Promise<import("./types.js").Table[]>} */
  async allTables() {
    const pages = [await this.get("v1/tables", { limit: 10000 })];
    while (pages.at(-1).next) {
      pages.push(await this.get("v1/tables", { limit: 10000, cursor: pages.at(-1).next }));
    }
    return pages.flatMap((page) => page.tables);
  }
}
