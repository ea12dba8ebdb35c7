/** One table. */
import { Problem, orProblem, tablePath } from "./api.js";
import { backlogCards } from "./backlog.js";
import { commitCards } from "./commits.js";
import { html } from "./dom.js";
import {
  UNKNOWN,
  ago,
  capital,
  count,
  counted,
  duration,
  moment,
  serverNow,
  words,
} from "./format.js";
import { badge, healthOf } from "./health.js";
import { loadPartitions, partitionsCard } from "./partitions.js";
import {
  buttonLink,
  card,
  code,
  dataTable,
  empty,
  facts,
  heading,
  notice,
  tableLink,
} from "./parts.js";
import { linkTo } from "./route.js";

/** @typedef {import("./types.js").TableDetail} Table */
/** @typedef {import("./dom.js").Content} Content */
/** @typedef {import("./route.js").Route} Route */
/** @typedef {import("./api.js").Api} Api */

const MOST_COMMITS = 2000; // late data is recognised this far back
const MOST_SLICES = 10000;
const MOST_CONSUMERS = 100;

/**
 * @param {Table} table
 * @param {Route} route
 * @param {Api} api
 */
async function loadLists(table, route, api) {
  /** @type {(list: string, limit: number) => Promise<any>} */
  const get = (list, limit) => api.get(tablePath(table.name, list), { limit });
  const history = orProblem(get("/commits", MOST_COMMITS).then((page) => page.commits));
  const known = history.then(
    (commits) => (commits instanceof Problem ? [] : commits),
    () => [],
  );
  const [commits, partitions, files, consumers] = await Promise.all([
    history,
    orProblem(loadPartitions(api, route, table, known)),
    table.type === "MERGE_ON_READ" ? orProblem(get("/files", MOST_SLICES)) : null,
    orProblem(get("/consumers", MOST_CONSUMERS)),
  ]);
  return { commits, partitions, files, consumers };
}

/**
 * A table that has never been read whole has no lists.
 * @param {Route} route
 * @param {Api} api
 */
async function load(route, api) {
  /** @type {Table} */
  const table = await api.get(tablePath(route.subject));
  return {
    table,
    lists: table.partition_count === null ? null : await loadLists(table, route, api),
  };
}

/** @param {Table} table */
function notices(table) {
  const caveat = table.partition_count === null ? "" : ", so the figures are the last good ones";
  return html(
    "div",
    { id: "notices" },
    table.status === "loading" &&
      notice("loading", "this table is being read; its figures appear when that is done"),
    table.error && notice("unreadable", `This table cannot be read${caveat}; ${table.error}`),
    table.warnings.map((warning) => notice("warn", warning)),
  );
}

/** @param {Table} table */
function tiles(table) {
  /** @type {(label: string, figure: Content, remark: Content) => Element} */
  const tile = (label, figure, remark) =>
    html(
      "div",
      { class: "tile" },
      html("span", { class: "label" }, label),
      html("strong", {}, figure),
      html("small", {}, remark),
    );
  const [day, time] = moment(table.watermark).split(" ");
  const origin = table.slowest_upstream && [", from ", tableLink(table.slowest_upstream)];
  return html(
    "div",
    { class: "tiles" },
    tile(
      "Age",
      duration(table.age_seconds),
      table.max_event_time ? "since the newest event" : "since the last change",
    ),
    tile("Watermark", time ?? UNKNOWN, time ? [`${day} UTC`, origin] : "no event time is known"),
    tile(
      "Last commit",
      ago(table.last_commit_time, serverNow(table)),
      `of ${counted(table.commit_count, "commit")}`,
    ),
    tile(
      "Partitions",
      count(table.partition_count),
      table.partition_fields.length > 0
        ? `by ${table.partition_fields.join(", ")}`
        : "no partition fields",
    ),
  );
}

/** @param {Content[]} items */
function listed(items) {
  return items.length === 0 ? "none" : items.map((item, at) => [at > 0 && ", ", item]);
}

/** @param {Table} table */
function definition(table) {
  return facts([
    ["Location", code(table.location)],
    ["Table version", count(table.version)],
    ["Key", listed(table.key_fields.map(code))],
    ["Merge mode", words(table.merge_mode)],
    ["Ordered by", listed(table.ordering_fields.map(code))],
    ["Event time from", words(table.event_time_source)],
    ["Allowed lateness", duration(table.allowed_lateness_seconds)],
    ["Time zone", table.timezone],
    ["Upstreams", listed(table.upstreams.map(tableLink))],
  ]);
}

/** @param {Table} table */
function columns({ schema }) {
  if (!schema) return empty("No columns yet", "A table's first commit tells them.");
  return dataTable("Columns", schema, [
    ["Name", (column) => code(column.name), "name"],
    ["Type", (column) => `${column.type}${column.nullable ? "" : " NOT NULL"}`, "name muted"],
  ]);
}

/**
 * @param {Table} table
 * @param {Awaited<ReturnType<typeof loadLists>>} lists
 * @param {Route} route
 */
function cards(table, { commits, partitions, files, consumers }, route) {
  return [
    tiles(table),
    partitionsCard(partitions, route),
    html(
      "div",
      { class: "pair" },
      commitCards(table, commits),
      backlogCards(files, consumers),
      card("definition", "Definition", null, definition(table)),
      card(
        "columns",
        "Columns",
        table.schema && counted(table.schema.length, "column"),
        columns(table),
      ),
    ),
  ];
}

/** @type {import("./types.js").View<Awaited<ReturnType<typeof load>>>} */
export const tableView = {
  section: "tables",
  title: (route) => route.subject,
  local: ["page"],
  load,
  draw: ({ table, lists }, route) => [
    heading(
      [html("span", {}, table.name), badge(healthOf(table))],
      [capital(table.format), table.type && ` · ${words(table.type)}`],
      [
        buttonLink(linkTo("lineage", table.name), "Lineage"),
        buttonLink(linkTo("keys", table.name), "Inspect a key"),
      ],
    ),
    notices(table),
    lists ? cards(table, lists, route) : card("location", "Location", null, code(table.location)),
  ],
  follows: (route, table) => table === null || table === route.subject,
};
