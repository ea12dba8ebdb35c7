/** A table's partitions: the heat map, the readiness of one period, and the list. */
import { Problem, orProblem, tablePath } from "./api.js";
import { html } from "./dom.js";
import { ago, count, counted, duration, moment, serverNow } from "./format.js";
import { badge, healthOf } from "./health.js";
import { heatMap, stateLabel } from "./heatmap.js";
import {
  buttonLink,
  card,
  code,
  dataTable,
  drawn,
  empty,
  note,
  notice,
  paged,
  searchBox,
} from "./parts.js";
import { calendarOf, partitionJudge } from "./periods.js";
import { linkWith } from "./route.js";

/** @typedef {import("./api.js").Api} Api */
/** @typedef {import("./route.js").Route} Route */
/** @typedef {import("./types.js").Partition} Partition */
/** @typedef {import("./periods.js").Evidence} Evidence */
/** @typedef {Awaited<ReturnType<typeof loadPartitions>>} Loaded */

const MOST_PARTITIONS = 5000;
const PAGE_ROWS = 5;

/**
 * One partition is asked about by its path. For several, or none, the question is the period's end.
 * @param {Api} api
 * @param {string} table
 * @param {import("./periods.js").Cell} cell
 * @returns {Promise<{reason: string} | Problem> | null}
 */
function askReady(api, table, { partitions }) {
  if (partitions.length === 0) return null;
  const until = partitions
    .map((partition) => partition.period_end)
    .sort()
    .at(-1);
  const question = partitions.length === 1 ? { partition: partitions[0].partition } : { until };
  return orProblem(api.get("v1/ready", { table, ...question }));
}

/**
 * @param {Api} api
 * @param {Route} route
 * @param {import("./types.js").TableDetail} table
 * @param {Promise<import("./types.js").Commit[]>} commits
 */
export async function loadPartitions(api, route, table, commits) {
  const page = await api.get(tablePath(table.name, "/partitions"), {
    periods: true,
    sort: table.max_event_time ? "-max_event_time" : "-last_change_time",
    prefix: route.query.get("prefix"),
    limit: MOST_PARTITIONS,
  });
  /** @type {Evidence} */
  const evidence = {
    table,
    partitions: page.partitions,
    isWhole: !page.next,
    commits: await commits,
  };
  const calendar = calendarOf(evidence);
  const chosen = calendar?.rows
    .flatMap((row) => row.cells)
    .find((cell) => cell.label === route.query.get("period") && cell.state !== "blank");
  return { evidence, calendar, chosen, ready: chosen && (await askReady(api, table.name, chosen)) };
}

/**
 * @param {Loaded} loaded
 * @param {Route} route
 */
function readiness({ chosen, ready }, route) {
  if (!chosen) return null;
  const answer = () => {
    if (!ready)
      return notice("warn", "no partition holds this period; if rows were due, backfill it");
    if (ready instanceof Problem && ready.word === "not-ready")
      return notice("loading", `Not ready; ${ready.message}`);
    return drawn(ready, ({ reason }) => notice("pass", `Ready; ${reason}`));
  };
  const clear = buttonLink(linkWith(route, { period: null, page: null }), "Show all");
  return html(
    "div",
    { id: "period" },
    html("header", {}, html("h3", {}, chosen.label), clear),
    answer(),
  );
}

/**
 * @param {Loaded} loaded
 * @param {Route} route
 */
function list({ evidence, chosen }, route) {
  const judge = partitionJudge(evidence);
  const { shown, pager } = paged(route, chosen?.partitions ?? evidence.partitions, PAGE_ROWS);
  const state = (/** @type {Partition} */ row) =>
    row.period_end ? stateLabel(judge(row)) : badge(healthOf(row));
  return (
    shown.length > 0 && [
      dataTable("Partitions", shown, [
        ["State", state, "tight"],
        ["Partition", (row) => (row.partition ? code(row.partition) : "The whole table"), "name"],
        ["Age", (row) => duration(row.age_seconds), "figure"],
        ["Newest event (UTC)", (row) => moment(row.max_event_time), "figure roomy"],
        ["Last change", (row) => ago(row.last_change_time, serverNow(row)), "figure roomy"],
      ]),
      pager,
    ]
  );
}

/**
 * @param {Loaded} loaded
 * @param {Route} route
 */
function content(loaded, route) {
  const { calendar, evidence } = loaded;
  if (evidence.partitions.length === 0) {
    return route.query.has("prefix")
      ? empty("No path begins so", "Shorten the prefix, or clear it.")
      : empty("No partitions yet", "They appear with the table's first rows.");
  }
  const fetched = new Set(evidence.commits.map((commit) => commit.id));
  const isBeyondHistory = calendar?.rows.some((row) =>
    row.cells.some((cell) =>
      cell.partitions.some(({ last_commit }) => !fetched.has(last_commit ?? "")),
    ),
  );
  const isUndated = !calendar && evidence.partitions[0].partition !== "";
  return [
    calendar && heatMap(calendar, route),
    readiness(loaded, route),
    list(loaded, route),
    isUndated &&
      note(
        "There is no heat map, as the paths spell no hours, days or months. If they should, set ",
        code("partition_time.pattern"),
        ".",
      ),
    isBeyondHistory &&
      note(`Late data is marked for the last ${counted(fetched.size, "commit")} only.`),
    !evidence.isWhole &&
      note(`These are the newest ${count(MOST_PARTITIONS)}. A prefix reaches the others.`),
  ];
}

/**
 * @param {Loaded | Problem} loaded
 * @param {Route} route
 */
export function partitionsCard(loaded, route) {
  return card(
    "partitions",
    "Partitions",
    searchBox(route, "prefix", "Path prefix"),
    drawn(loaded, (found) => content(found, route)),
  );
}
