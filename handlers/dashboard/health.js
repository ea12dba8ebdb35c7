/** One word for a table's status and verdict together, and its badge. */
import { html, svg } from "./dom.js";

/** Worst first. Each has its own shape, so that colour is never the only sign. */
export const HEALTH = {
  unreadable: { label: "Unreadable", path: "M8 1.8a6.2 6.2 0 1 0 .01 0zM3.7 3.7l8.6 8.6" },
  missing: { label: "Missing", path: "M2.5 2.5h11v11h-11zM5.5 8h5" },
  error: {
    label: "Error",
    path: "M5.4 1.8h5.2l3.6 3.6v5.2l-3.6 3.6H5.4l-3.6-3.6V5.4zM6 6l4 4m0-4-4 4",
  },
  warn: { label: "Warn", path: "M8 2l6.5 11.5h-13zM8 6.5V9m0 2.2v.1" },
  loading: { label: "Loading", path: "M4 2h8v2.5L4 11.5V14h8v-2.5l-8-7z" },
  pass: { label: "Pass", path: "M8 1.8a6.2 6.2 0 1 0 .01 0zM5.3 8.2l1.9 1.9 3.5-3.9" },
  none: { label: "No verdict", path: "M8 1.8a6.2 6.2 0 1 0 .01 0zM5.5 8h5" },
};

/** @typedef {keyof typeof HEALTH} Health */

/**
 * @param {import("./types.js").Judged} row
 * @returns {Health}
 */
export function healthOf({ status = "ok", verdict }) {
  const word = status === "ok" ? (verdict ?? "none") : status === "error" ? "unreadable" : status;
  return Object.hasOwn(HEALTH, word) ? /** @type {Health} */ (word) : "none";
}

/**
 * @param {Health} health
 * @param {import("./dom.js").Attributes} place
 */
export function healthIcon(health, place = {}) {
  return svg(
    "svg",
    {
      class: `icon is-${health}`,
      viewBox: "0 0 16 16",
      width: 16,
      height: 16,
      "aria-hidden": "true",
      ...place,
    },
    svg("path", { d: HEALTH[health].path }),
  );
}

/**
 * @param {Health} health
 * @param {string} label
 */
export function badge(health, label = HEALTH[health].label) {
  return html("span", { class: `badge is-${health}` }, healthIcon(health), label);
}
