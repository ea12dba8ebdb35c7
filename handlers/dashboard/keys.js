/** The key inspector: choosing a table, and asking for a key. */
import { Problem, orProblem, tablePath } from "./api.js";
import { html } from "./dom.js";
import { capital, words } from "./format.js";
import { noTables } from "./overview.js";
import {
  buttonLink,
  card,
  drawn,
  empty,
  field,
  heading,
  paged,
  searchBox,
  searchFilter,
} from "./parts.js";
import { linkTo } from "./route.js";
import { findingCards, plainText } from "./versions.js";

/** @typedef {import("./api.js").Api} Api */
/** @typedef {import("./route.js").Route} Route */
/** @typedef {import("./types.js").TableDetail} Table */

const PAGE_ROWS = 48;
const MOST_VERSIONS = 200;
const MOST_ROWS = 20;
const EXAMPLES = 6;

/**
 * @param {import("./types.js").Table[]} tables
 * @param {Route} route
 */
function choices(tables, route) {
  const matches = searchFilter(route);
  const { shown, pager } = paged(
    route,
    tables.filter((table) => matches(table.name)),
    PAGE_ROWS,
  );
  if (shown.length === 0) return empty("No table matches", "Search for a part of its name.");
  const choice = (/** @type {import("./types.js").Table} */ { name, format, type }) =>
    html(
      "a",
      { href: linkTo("keys", name) },
      name,
      html("small", {}, capital(format), type && ` · ${words(type)}`),
    );
  return [html("div", { class: "choices" }, shown.map(choice)), pager];
}

/** @type {import("./types.js").View<import("./types.js").Table[]>} */
export const keyChooserView = {
  section: "keys",
  title: () => "Key inspector",
  local: ["q", "page"],
  load: (_route, api) => api.allTables(),
  draw: (tables, route) => [
    heading(
      "Key inspector",
      "See a key's bucket, its merged row, and why each version won or lost.",
    ),
    card(
      "choose",
      "Choose a table",
      searchBox(route, "q", "Search tables"),
      tables.length > 0 ? choices(tables, route) : noTables(),
    ),
  ],
  follows: (_route, table) => table === null,
};

/**
 * @param {Api} api
 * @param {Route} route
 */
async function inspect(api, { subject, query }) {
  const key = Object.fromEntries([...query].filter(([name]) => name.startsWith("key.")));
  if (Object.keys(key).length === 0) return null;
  const state = { ...key, partition: query.get("partition"), as_of: query.get("as_of") };
  const [rows, history] = await Promise.all([
    orProblem(api.getExact(tablePath(subject, "/records"), { ...state, limit: MOST_ROWS })),
    orProblem(api.getExact(tablePath(subject, "/versions"), { ...state, limit: MOST_VERSIONS })),
  ]);
  // A file group belongs to a partition, which the key's last version tells.
  const partition =
    state.partition ?? (history instanceof Problem ? null : history.versions.at(-1)?.partition);
  const placement = await orProblem(api.get(tablePath(subject, "/bucket"), { ...key, partition }));
  return { rows, history, placement };
}

/**
 * @param {Route} route
 * @param {Api} api
 */
async function load(route, api) {
  /** @type {Table} */
  const table = await api.get(tablePath(route.subject));
  const wantsExamples = route.query.has("examples") && table.key_fields.length > 0;
  const some = { columns: table.key_fields.join(","), limit: EXAMPLES };
  const examples = wantsExamples
    ? await orProblem(api.getExact(tablePath(table.name, "/records"), some))
    : null;
  return { table, examples, finding: await inspect(api, route) };
}

/**
 * @param {Table} table
 * @param {Route} route
 */
function keyForm(table, route) {
  const onsubmit = (/** @type {SubmitEvent & {target: HTMLFormElement}} */ event) => {
    event.preventDefault();
    const given = [...new FormData(event.target)].filter(
      ([name, value]) => value || name.startsWith("key."),
    );
    const link = linkTo(
      "keys",
      table.name,
      Object.fromEntries(given.map(([name, value]) => [name, String(value)])),
    );
    if (location.hash === link) dispatchEvent(new Event("askagain"));
    else location.hash = link;
  };
  /** @type {(label: string, name: string, placeholder?: string) => Element} */
  const input = (label, name, placeholder) =>
    field(label, { name, placeholder, value: route.query.get(name) ?? "" });
  const typeOf = (/** @type {string} */ name) =>
    table.schema?.find((column) => column.name === name)?.type;
  return html(
    "form",
    { class: "fields", onsubmit },
    table.key_fields.map((name) => input(name, `key.${name}`, typeOf(name))),
    input("Partition (optional)", "partition", "any"),
    input("As of (optional)", "as_of", "commit, tag or time"),
    html("button", { class: "button primary" }, "Inspect"),
  );
}

/**
 * @param {Table} table
 * @param {{records: Record<string, unknown>[]}} page
 */
function exampleLinks(table, { records }) {
  if (records.length === 0)
    return empty("This table has no rows", "A deleted key may still have versions.");
  const link = (/** @type {Record<string, unknown>} */ record) => {
    const key = Object.fromEntries(
      Object.entries(record).map(([name, value]) => [`key.${name}`, plainText(value)]),
    );
    return buttonLink(linkTo("keys", table.name, key), Object.values(key).join(", "));
  };
  return html("div", { class: "examples" }, records.map(link));
}

/**
 * @param {Awaited<ReturnType<typeof load>>} loaded
 * @param {Route} route
 */
function keyCard({ table, examples }, route) {
  if (table.key_fields.length === 0) {
    const cause =
      table.status === "ok" ? "This table declares no key" : "This table has not been read";
    return card(
      "key",
      "Key",
      null,
      empty(cause, "Choose a table with a record key or a primary key."),
    );
  }
  const offer = html(
    "a",
    { href: linkTo("keys", table.name, { examples: true }) },
    "Suggest some keys",
  );
  return card(
    "key",
    "Key",
    offer,
    keyForm(table, route),
    examples && drawn(examples, (page) => exampleLinks(table, page)),
  );
}

/** @type {import("./types.js").View<Awaited<ReturnType<typeof load>>>} */
export const keyView = {
  section: "keys",
  title: (route) => `Keys of ${route.subject}`,
  local: [],
  load,
  draw: (loaded, route) => {
    const { name, merge_mode, ordering_fields } = loaded.table;
    const rule = [
      merge_mode && `Merge mode: ${words(merge_mode)}`,
      ordering_fields.length > 0 && `, ordered by ${ordering_fields.join(", ")}`,
    ];
    const actions = [
      buttonLink(linkTo("tables", name), "Open the table"),
      buttonLink(linkTo("keys"), "Choose another"),
    ];
    return [
      heading(`Keys of ${name}`, rule, actions),
      keyCard(loaded, route),
      loaded.finding && findingCards(loaded.finding),
    ];
  },
  // These requests read the lake, so the mere passing of time repeats none.
  follows: (route, table) => table === route.subject,
};
