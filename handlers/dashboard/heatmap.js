/** The calendar of partitions, as a grid that arrow keys move through. */
import { html, svg } from "./dom.js";
import { counted } from "./format.js";
import { legend } from "./parts.js";
import { linkWith } from "./route.js";

/** @typedef {import("./periods.js").Cell} Cell */
/** @typedef {import("./periods.js").CellState} CellState */
/** @typedef {NonNullable<ReturnType<typeof import("./periods.js").calendarOf>>} Calendar */

const STATES = {
  complete: { label: "Complete", path: "M4.5 8.3l2.4 2.4 4.6-5.2" },
  open: { label: "Open", path: "M8 4.5a3.5 3.5 0 1 0 .01 0z" },
  late: { label: "Late data", path: "M8 4l4.2 7.5H3.8z" },
  missing: { label: "Missing", path: "M5 5l6 6m0-6-6 6" },
};

/** @type {Record<string, [number, number]>} */
const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

/** @param {keyof typeof STATES} state */
function glyph(state) {
  return svg(
    "svg",
    { viewBox: "0 0 16 16", "aria-hidden": "true" },
    svg("path", { d: STATES[state].path }),
  );
}

/** @param {keyof typeof STATES} state */
function swatch(state) {
  return html("span", { class: `cell swatch is-${state}` }, glyph(state));
}

/** @param {CellState} state */
export function stateLabel(state) {
  return state !== "blank" && html("span", { class: "state" }, swatch(state), STATES[state].label);
}

/** @param {KeyboardEvent & {target: Element, currentTarget: HTMLTableElement}} event */
function moveFocus(event) {
  const move = MOVES[event.key];
  const from = event.target.closest("td");
  if (!move || !from || event.altKey) return;
  event.preventDefault();
  let row = /** @type {HTMLTableRowElement} */ (from.parentElement).rowIndex;
  let column = from.cellIndex;
  for (let cell; (cell = event.currentTarget.rows[(row += move[0])]?.cells[(column += move[1])]);) {
    const link = cell.querySelector("a");
    if (link) return link.focus();
  }
}

/**
 * @param {Cell} cell
 * @param {import("./route.js").Route} route
 * @param {Cell | undefined} entry the one cell that Tab stops at
 */
function drawCell(cell, route, entry) {
  if (cell.state === "blank") return html("td", {}, html("span", { class: "cell" }));
  const isChosen = route.query.get("period") === cell.label;
  const label = `${cell.label}: ${STATES[cell.state].label}, ${counted(cell.partitions.length, "partition")}`;
  const attributes = {
    class: `cell is-${cell.state}`,
    href: linkWith(route, { period: isChosen ? null : cell.label, page: null }),
    title: label,
    "aria-label": label,
    "aria-current": isChosen && "true",
    tabindex: cell === entry ? 0 : -1,
  };
  return html("td", {}, html("a", attributes, glyph(cell.state)));
}

/**
 * @param {Calendar} calendar
 * @param {import("./route.js").Route} route
 */
export function heatMap({ grain, zone, rows }, route) {
  const cells = rows.flatMap((row) => row.cells).filter((cell) => cell.state !== "blank");
  const entry = cells.find((cell) => cell.label === route.query.get("period")) ?? cells.at(-1);
  const titles = Array.from({ length: grain.columns }, (_, column) =>
    html("th", { scope: "col" }, String(column + grain.firstColumn).padStart(2, "0")),
  );
  const drawRow = (/** @type {import("./periods.js").Row} */ row) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, row.label),
      row.cells.map((cell) => drawCell(cell, route, entry)),
    );
  const states = /** @type {(keyof typeof STATES)[]} */ (Object.keys(STATES));
  return [
    html(
      "div",
      { class: "scroll heat-frame" },
      html(
        "table",
        {
          class: "heat",
          role: "grid",
          "aria-label": `Partitions by ${grain.name}`,
          onkeydown: moveFocus,
        },
        html(
          "thead",
          {},
          html("tr", {}, html("th", { scope: "col", title: zone }, grain.name), titles),
        ),
        html("tbody", {}, rows.map(drawRow)),
      ),
    ),
    html(
      "div",
      { class: "caption" },
      legend(states.map((state) => [swatch(state), STATES[state].label])),
      html("span", {}, `Time zone ${zone}. Choose a cell to ask whether it is ready.`),
    ),
  ];
}
