/** Builds elements and brings the page in line with them. Text only ever becomes text nodes. */

/** @typedef {Node | string | number | null | undefined | false | any[]} Content arrays nest */
/** @typedef {(event: any) => void} Listener */
/** @typedef {Record<string, string | number | boolean | null | undefined | Listener>} Attributes */

const LISTENERS = ["onclick", "oninput", "onkeydown", "onsubmit"];

/**
 * @param {Content} content
 * @returns {(Node | string)[]}
 */
function flatten(content) {
  if (Array.isArray(content)) return content.flatMap(flatten);
  if (content === null || content === undefined || content === false) return [];
  return [content instanceof Node ? content : String(content)];
}

/**
 * @param {Element} element
 * @param {Attributes} attributes
 * @param {Content} content
 */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value || value === 0 || value === "") element.setAttribute(name, String(value));
  }
  element.append(...flatten(content));
  return element;
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export function html(tag, attributes = {}, ...content) {
  return fill(document.createElement(tag), attributes, content);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export function svg(tag, attributes = {}, ...content) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function patchElement(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    old.setAttribute(name, value);
    if (name === "value") Reflect.set(old, name, value);
  }
  for (const name of LISTENERS) Reflect.set(old, name, Reflect.get(fresh, name));
  patch(old, [...fresh.childNodes]);
}

/**
 * Gives `parent` this content, but keeps the nodes that are already there, and with them the focus,
 * the selection, scroll positions and what the user has typed. Siblings are matched by their `id`,
 * or else in order.
 * @param {Element} parent
 * @param {Content} content
 */
export function patch(parent, content) {
  const wanted = flatten(content).map((part) => (part instanceof Node ? part : new Text(part)));
  const idOf = (/** @type {Node} */ node) => (node instanceof Element ? node.id : "");
  const wantedIds = new Set(wanted.map(idOf));
  for (const child of [...parent.children]) {
    if (child.id && !wantedIds.has(child.id)) child.remove();
  }
  wanted.forEach((fresh, index) => {
    const old = parent.childNodes[index];
    if (!old || idOf(old) !== idOf(fresh)) parent.insertBefore(fresh, old ?? null);
    else if (old.nodeName !== fresh.nodeName) old.replaceWith(fresh);
    else if (old instanceof Element && fresh instanceof Element) patchElement(old, fresh);
    else if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}
