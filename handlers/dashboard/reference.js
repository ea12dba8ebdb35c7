/** The API's reference, drawn from its OpenAPI document. */
import { command, curlLine } from "./curl.js";
import { html } from "./dom.js";
import { capital } from "./format.js";
import { fieldsOf, resolved, sampleOf, typeText } from "./schema.js";
import {
  buttonLink,
  card,
  code,
  dataTable,
  empty,
  heading,
  searchBox,
  searchFilter,
} from "./parts.js";
import { linkTo, queryText } from "./route.js";

/** @typedef {import("./schema.js").Part} Part */
/** @typedef {import("./schema.js").Field} Field */
/** @typedef {Part & {method: string, path: string, parameters: Part[]}} Operation */

/**
 * @param {Part} spec
 * @returns {Operation[]}
 */
function operationsOf(spec) {
  return Object.entries(spec.paths).flatMap(([path, { parameters: shared = [], ...methods }]) =>
    Object.entries(methods).map(([method, operation]) => ({
      ...operation,
      method: method.toUpperCase(),
      path,
      parameters: [...shared, ...(operation.parameters ?? [])].map((part) => resolved(spec, part)),
    })),
  );
}

/**
 * Of Markdown, the document uses only code spans and paragraphs.
 * @param {string} text
 */
function prose(text = "") {
  return text.split("`").map((part, at) => (at % 2 === 1 ? code(part) : part));
}

/** @param {string} text */
function paragraphs(text = "") {
  return (
    text !== "" &&
    html(
      "div",
      { class: "prose" },
      text.split("\n\n").map((paragraph) => html("p", {}, prose(paragraph))),
    )
  );
}

/** @param {Operation} operation */
function signature({ method, path }) {
  return html(
    "span",
    { class: "signature" },
    html("span", { class: "method" }, method),
    code(path),
  );
}

/**
 * @param {Part} spec
 * @param {string} label
 * @param {Field[]} fields
 */
function fieldTable(spec, label, fields) {
  return (
    fields.length > 0 &&
    dataTable(label, fields, [
      [
        "Name",
        (field) => [code(field.name), field.required && html("small", {}, "required")],
        "term",
      ],
      [
        "Type",
        (field) =>
          typeText(spec, field.schema)
            .split(/(?<= )/)
            .map((word) => html("span", {}, word)),
        "type muted",
      ],
      ["Meaning", (field) => prose(field.description ?? resolved(spec, field.schema).description)],
    ])
  );
}

/**
 * @param {Part} spec
 * @param {Operation} operation
 */
function example(spec, { method, path, parameters, requestBody }) {
  const needed = parameters.filter((parameter) => parameter.in === "query" && parameter.required);
  const query = queryText(Object.fromEntries(needed.map(({ name }) => [name, name.toUpperCase()])));
  const target = path.slice(1).replace(/{(\w+)}/g, (_, name) => name.toUpperCase()) + query;
  const body = resolved(spec, requestBody).content?.["application/json"]?.schema;
  const options = [
    ...(method === "GET" ? [] : [`-X ${method}`]),
    ...(body ? [`--json '${JSON.stringify(sampleOf(spec, body))}'`] : []),
  ];
  return command(curlLine(target, options));
}

/**
 * @param {Part} spec
 * @param {[string, Part]} entry
 */
function responseCard(spec, [status, reference]) {
  const { description, content = {} } = resolved(spec, reference);
  const json = Object.entries(content).find(([type]) => /[/+]json$/.test(type))?.[1];
  const fields = fieldsOf(spec, json?.schema).map((field) => ({ ...field, required: false }));
  const title = status === "default" ? "Failures" : `Answer ${status}`;
  return card(
    `answer-${status}`,
    title,
    Object.keys(content).join(", "),
    paragraphs(description),
    fieldTable(spec, title, fields),
  );
}

/**
 * @param {Part} spec
 * @param {Operation} operation
 */
function drawOperation(spec, operation) {
  const scope = operation["x-scope"];
  const body = resolved(spec, operation.requestBody).content?.["application/json"]?.schema;
  const bodyFields = fieldsOf(spec, body);
  const parameters = /** @type {Field[]} */ (operation.parameters);
  return [
    heading(operation.summary, signature(operation), buttonLink(linkTo("api"), "All routes")),
    card(
      "call",
      "Request",
      scope ? ["Needs the scope ", code(scope)] : "Needs no token",
      paragraphs(operation.description),
      example(spec, operation),
      fieldTable(spec, "Parameters", parameters),
    ),
    bodyFields.length > 0 &&
      card("body", "Body", "application/json", fieldTable(spec, "Body", bodyFields)),
    Object.entries(operation.responses).map((entry) => responseCard(spec, entry)),
  ];
}

/**
 * @param {Part} spec
 * @param {import("./route.js").Route} route
 */
function drawIndex(spec, route) {
  const matches = searchFilter(route);
  const found = operationsOf(spec).filter(({ method, path, summary }) =>
    matches(`${method} ${path} ${summary}`),
  );
  const entry = (/** @type {Operation} */ operation) =>
    html(
      "a",
      { href: linkTo("api", operation.operationId) },
      signature(operation),
      html("span", {}, operation.summary),
    );
  const group = (/** @type {Part} */ { name, description }) => {
    const members = found.filter(({ tags }) => tags.includes(name));
    return (
      members.length > 0 &&
      card(
        `tag-${name}`,
        capital(name),
        description,
        html("div", { class: "routes" }, members.map(entry)),
      )
    );
  };
  return [
    heading("API reference", spec.info.summary, searchBox(route, "q", "Search routes")),
    !route.query.has("q") &&
      card("conventions", "Conventions", null, paragraphs(spec.info.description)),
    found.length > 0
      ? spec.tags.map(group)
      : empty("No route matches", "Search for a part of its path or summary."),
  ];
}

/** @type {import("./types.js").View<Part>} */
export const referenceView = {
  section: "api",
  title: () => "API reference",
  local: ["q"],
  load: (_route, api) => api.get("openapi.json"),
  draw: (spec, route) => {
    const operation = operationsOf(spec).find(({ operationId }) => operationId === route.subject);
    return operation ? drawOperation(spec, operation) : drawIndex(spec, route);
  },
  follows: () => false,
};
