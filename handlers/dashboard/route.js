/** The URL's fragment holds all of a view's state: `#/section/subject?parameters`. */

/** @typedef {{section: string, subject: string, query: URLSearchParams}} Route */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Parameters */

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // a bare percent sign, as people type it
  }
}

/** @returns {Route} */
export function currentRoute() {
  const [, section, subject, query] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return {
    section: section || "tables",
    subject: decoded(subject),
    query: new URLSearchParams(query),
  };
}

/**
 * With its question mark, or empty. A null is left out.
 * @param {Parameters} parameters
 */
export function queryText(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? null) !== null);
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text && `?${text}`;
}

/**
 * @param {string} section
 * @param {string} subject
 * @param {Parameters} parameters
 */
export function linkTo(section, subject = "", parameters = {}) {
  return `#/${section}${subject && "/"}${encodeURIComponent(subject)}${queryText(parameters)}`;
}

/**
 * The same view with some parameters changed.
 * @param {Route} route
 * @param {Parameters} changes
 */
export function linkWith(route, changes) {
  return linkTo(route.section, route.subject, { ...Object.fromEntries(route.query), ...changes });
}

/**
 * Goes there without a step in the history, as typing needs.
 * @param {string} link
 */
export function replaceRoute(link) {
  history.replaceState(null, "", link);
  dispatchEvent(new HashChangeEvent("hashchange"));
}
