/** The access token. It lasts as long as the tab, and never enters a URL. */

const KEY = "tidemark.token";

/** A browser that blocks cookies refuses the storage too; the token then lasts until a reload. */
function storage() {
  try {
    return sessionStorage;
  } catch {
    return null;
  }
}

let token = storage()?.getItem(KEY) ?? "";

export function hasToken() {
  return token !== "";
}

/** @returns {Record<string, string>} */
export function tokenHeaders() {
  const bytes = String.fromCharCode(...new TextEncoder().encode(token));
  return hasToken() ? { Authorization: `Bearer ${bytes}` } : {};
}

/**
 * Takes a token as it is pasted: alone, after "Bearer", or with the scopes of its line.
 * @param {string} text empty to forget it
 */
export function setToken(text) {
  token = text
    .trim()
    .replace(/^bearer\s+/i, "")
    .split(/\s/)[0];
  storage()?.setItem(KEY, token);
  dispatchEvent(new Event("tokenchange"));
}
