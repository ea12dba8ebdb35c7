/** The pieces that views are made of. */
import { Problem } from "./api.js";
import { html } from "./dom.js";
import { capital, count } from "./format.js";
import { healthIcon } from "./health.js";
import { linkTo, linkWith, replaceRoute } from "./route.js";
import { hasToken, setToken } from "./token.js";

/** @typedef {import("./dom.js").Content} Content */
/** @typedef {import("./route.js").Route} Route */

/**
 * @param {Content} title
 * @param {Content} subtitle
 * @param {Content} actions
 */
export function heading(title, subtitle, actions = null) {
  return html(
    "div",
    { class: "heading" },
    html("div", {}, html("h1", {}, title), html("p", { class: "muted" }, subtitle)),
    html("div", { class: "actions" }, actions),
  );
}

/**
 * @param {string} id
 * @param {Content} title
 * @param {Content} aside
 * @param {Content[]} content
 */
export function card(id, title, aside, ...content) {
  return html(
    "section",
    { id, class: "card" },
    html("header", {}, html("h2", {}, title), html("div", { class: "aside" }, aside)),
    content,
  );
}

/**
 * @param {string} title
 * @param {Content[]} advice
 */
export function empty(title, ...advice) {
  return html("div", { class: "empty" }, html("strong", {}, title), html("p", {}, advice));
}

/** @param {Content[]} content */
export function note(...content) {
  return html("p", { class: "note" }, content);
}

/** @param {Content} text */
export function code(text) {
  return html("code", {}, text);
}

/** @param {string} name */
export function tableLink(name) {
  return html("a", { href: linkTo("tables", name) }, name);
}

/**
 * @param {string} href
 * @param {string} label
 */
export function buttonLink(href, label) {
  return html("a", { class: "button", href }, label);
}

/**
 * The server words a fault as its cause, a semicolon, and the way out.
 * @param {import("./health.js").Health} health
 * @param {string} message
 */
export function notice(health, message) {
  const [cause, ...remedy] = message.split("; ");
  // A sentence may begin with a name, whose case matters.
  const sentence = (/** @type {string} */ text) => (/^[a-z]+ /.test(text) ? capital(text) : text);
  return html(
    "div",
    { class: `notice is-${health}` },
    healthIcon(health),
    html(
      "div",
      {},
      html("strong", {}, sentence(cause)),
      remedy.length > 0 && html("p", {}, sentence(remedy.join("; "))),
    ),
  );
}

/** @param {Problem} problem */
export function tokenForm(problem) {
  const onsubmit = (/** @type {SubmitEvent & {target: HTMLFormElement}} */ event) => {
    event.preventDefault();
    setToken(String(new FormData(event.target).get("token")));
  };
  const advice = [
    "Enter a token from the server's ",
    code("--token-file"),
    ". It stays in this tab.",
  ];
  const refusal = problem.status === 401 ? "that token is not known; try another" : problem.message;
  return html(
    "form",
    { class: "token", onsubmit },
    (hasToken() || problem.status === 403) && notice("error", refusal),
    html("p", { class: "muted" }, advice),
    html(
      "div",
      { class: "fields" },
      field("Token", { name: "token", type: "password", required: true }),
      html("button", { class: "button primary" }, "Use this token"),
    ),
  );
}

/**
 * Draws an answer, or the problem that came in its place.
 * @template T
 * @param {T | Problem} answer
 * @param {(answer: T) => Content} draw
 */
export function drawn(answer, draw) {
  if (!(answer instanceof Problem)) return draw(answer);
  if (answer.needsToken) return tokenForm(answer);
  return notice(answer.word === "busy" ? "loading" : "error", answer.message);
}

/**
 * @param {Content} label
 * @param {import("./dom.js").Attributes} attributes
 */
export function field(label, attributes) {
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  return html(
    "label",
    { class: "field" },
    html("span", {}, label),
    html("input", { ...plain, ...attributes }),
  );
}

/**
 * Keeps a parameter of the URL equal to what is typed.
 * @param {Route} route
 * @param {string} parameter
 * @param {string} label
 */
export function searchBox(route, parameter, label) {
  return html("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    spellcheck: "false",
    value: route.query.get(parameter) ?? "",
    oninput: (event) =>
      replaceRoute(linkWith(route, { [parameter]: event.target.value || null, page: null })),
  });
}

/**
 * Whether a name holds every word of the search.
 * @param {Route} route
 */
export function searchFilter(route) {
  const wanted = (route.query.get("q") ?? "").toLowerCase().split(/\s+/);
  return (/** @type {string} */ name) => wanted.every((word) => name.toLowerCase().includes(word));
}

/**
 * @template Row
 * @typedef {[title: Content, cell: (row: Row) => Content, classes?: string]} Column
 */

/**
 * @template Row
 * @param {string} label
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 */
export function dataTable(label, rows, columns) {
  const titles = columns.map(([title, , classes]) =>
    html("th", { scope: "col", class: classes }, title),
  );
  const cells = (/** @type {Row} */ row) =>
    columns.map(([, cell, classes]) => html("td", { class: classes }, cell(row)));
  return html(
    "div",
    { class: "scroll", role: "group", "aria-label": label, tabindex: 0 },
    html(
      "table",
      { class: "data" },
      html("thead", {}, html("tr", {}, titles)),
      html(
        "tbody",
        {},
        rows.map((row) => html("tr", {}, cells(row))),
      ),
    ),
  );
}

/**
 * The rows of the page that the URL names, and the links to its neighbours.
 * @template Row
 * @param {Route} route
 * @param {Row[]} rows
 * @param {number} size
 */
export function paged(route, rows, size) {
  const last = Math.ceil(rows.length / size);
  const page = Math.max(1, Math.min(parseInt(route.query.get("page") ?? "") || 1, last));
  const start = (page - 1) * size;
  const shown = rows.slice(start, start + size);
  const step = (/** @type {number} */ to, /** @type {string} */ label) => {
    const href = linkWith(route, { page: Math.max(1, Math.min(to, last)) });
    return html(
      "a",
      { class: "button", href, "aria-disabled": String(to < 1 || to > last) },
      label,
    );
  };
  const range = `${count(start + 1)}–${count(start + shown.length)} of ${count(rows.length)}`;
  const pager = html(
    "div",
    { class: "pager" },
    html("span", {}, range),
    step(page - 1, "Previous"),
    step(page + 1, "Next"),
  );
  return { shown, pager: last > 1 && pager };
}

/** @param {[string, Content][]} pairs */
export function facts(pairs) {
  return html(
    "dl",
    { class: "facts" },
    pairs.map(([term, value]) => [html("dt", {}, term), html("dd", {}, value)]),
  );
}

/** @param {[sample: Content, label: string][]} entries */
export function legend(entries) {
  return html(
    "ul",
    { class: "legend" },
    entries.map(([sample, label]) => html("li", {}, sample, label)),
  );
}
