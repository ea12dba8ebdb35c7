/** What is known of one key: its merged row, its bucket and its versions. */
import { Problem } from "./api.js";
import { html } from "./dom.js";
import { UNKNOWN, count, counted } from "./format.js";
import { badge } from "./health.js";
import { card, code, drawn, empty, facts, note, notice } from "./parts.js";

/** @typedef {import("./types.js").Version} Version */
/** @typedef {Record<string, unknown>} Row */
/** @typedef {{records: Row[], next: string | null}} RowPage */
/** @typedef {{versions: Version[], next: string | null}} VersionPage */

/**
 * @typedef {object} Placement
 * @property {number | null} bucket
 * @property {number | null} buckets
 * @property {(string | null)[]} hashed
 * @property {string | null} file_group
 * @property {string[]} warnings
 */

const MOST_LETTERS = 2000;

/**
 * As a parameter spells it: text without quotes.
 * @param {unknown} value
 */
export function plainText(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/**
 * As JSON, so that null, "null" and "" differ.
 * @param {unknown} value
 */
function shown(value) {
  const text = JSON.stringify(value);
  const cut =
    text.length > MOST_LETTERS && ` … and ${count(text.length - MOST_LETTERS)} more characters`;
  return [html("code", { class: value === null && "muted" }, text.slice(0, MOST_LETTERS)), cut];
}

/** @param {RowPage} page */
function mergedRows({ records, next }) {
  if (records.length === 0)
    return empty("No row has this key", "It was never written, or it has been deleted.");
  return [
    records.map((row) => facts(Object.entries(row).map(([name, value]) => [name, shown(value)]))),
    records.length > 1 &&
      note(
        `${next ? "At least " : ""}${count(records.length)} rows have this key. A partition narrows them.`,
      ),
  ];
}

/** @param {Placement | Problem} placement */
function bucket(placement) {
  if (placement instanceof Problem && [400, 422].includes(placement.status))
    return notice("none", placement.message);
  return drawn(placement, ({ bucket, buckets, hashed, file_group, warnings }) => [
    html(
      "p",
      { class: "bucket" },
      html("strong", {}, bucket ?? UNKNOWN),
      html(
        "small",
        {},
        buckets === null
          ? "among dynamic buckets"
          : `of ${counted(buckets, "bucket")}, which count from 0`,
      ),
    ),
    facts([
      ["Hashed", shown(hashed)],
      ["File group", file_group === null ? UNKNOWN : code(file_group)],
    ]),
    warnings.map((warning) => notice("warn", warning)),
  ]);
}

/**
 * @param {Row} record
 * @param {Row | null | undefined} earlier
 */
function values(record, earlier) {
  const pair = (/** @type {[string, unknown]} */ [name, value]) => {
    const isChanged = earlier && JSON.stringify(earlier[name]) !== JSON.stringify(value);
    return html(
      isChanged ? "mark" : "span",
      {},
      html("span", { class: "muted" }, name),
      " ",
      shown(value),
    );
  };
  return html("div", { class: "values" }, Object.entries(record).map(pair));
}

/** @param {VersionPage} page */
function history({ versions, next }) {
  if (versions.length === 0)
    return empty("No version is on disk", "Check the key's spelling, and the partition.");
  const item = (/** @type {Version} */ version, /** @type {number} */ at) => {
    const origin = [version.commit && `commit ${version.commit}`, version.partition, version.file];
    return html(
      "li",
      { class: version.wins && "wins" },
      html(
        "header",
        {},
        version.wins ? badge("pass", "Wins") : badge("none", "Lost"),
        version.deleted && badge("error", "Delete"),
        html("span", {}, version.reason),
      ),
      version.record && values(version.record, versions[at - 1]?.record),
      html("small", {}, origin.filter(Boolean).join(" · ")),
    );
  };
  return [
    html("ol", { class: "versions" }, versions.map(item)),
    next &&
      note(
        `These are the oldest ${count(versions.length)}. For all, use the curl line with format=ndjson and no limit.`,
      ),
  ];
}

/**
 * @param {object} finding
 * @param {RowPage | Problem} finding.rows
 * @param {VersionPage | Problem} finding.history
 * @param {Placement | Problem} finding.placement
 */
export function findingCards({ rows, history: versions, placement }) {
  const isRefused =
    rows instanceof Problem && versions instanceof Problem && rows.message === versions.message;
  const aside = [
    "Oldest first; ",
    html("mark", {}, "marked"),
    " values differ from the version before",
  ];
  return [
    html(
      "div",
      { class: "pair" },
      card("row", "Merged row", null, drawn(rows, mergedRows)),
      card("bucket", "Bucket", null, bucket(placement)),
    ),
    !isRefused && card("versions", "Versions", aside, drawn(versions, history)),
  ];
}
