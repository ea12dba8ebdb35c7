/** Reads the JSON schemas of an OpenAPI document. */

/** @typedef {Record<string, any>} Part any object of the document */
/** @typedef {{name: string, schema: Part, required?: boolean, description?: string}} Field */

const MOST_DEPTH = 3;

/**
 * Follows a `$ref`, and joins the members of an `allOf`.
 * @param {Part} spec
 * @param {Part} part
 * @returns {Part}
 */
export function resolved(spec, part = {}) {
  if (part.$ref) {
    const steps = /** @type {string} */ (part.$ref).split("/").slice(1);
    return resolved(
      spec,
      steps.reduce((parent, step) => parent[step], spec),
    );
  }
  if (!part.allOf) return part;
  const members = /** @type {Part[]} */ (part.allOf).map((member) => resolved(spec, member));
  return {
    type: "object",
    required: members.flatMap((member) => member.required ?? []),
    properties: Object.assign({}, ...members.map((member) => member.properties)),
  };
}

/**
 * @param {Part} spec
 * @param {Part} schema
 * @returns {string}
 */
export function typeText(spec, schema) {
  const {
    anyOf,
    enum: choices,
    type = "any",
    items,
    format,
    default: usual,
  } = resolved(spec, schema);
  const spell = (/** @type {string} */ kind) => {
    if (kind === "array") return `list of ${typeText(spec, items)}`;
    return kind === "string" && format === "date-time" ? "time" : kind;
  };
  const kinds =
    anyOf?.map((/** @type {Part} */ member) => typeText(spec, member)) ??
    choices?.map(String) ??
    [type].flat().map(spell);
  return kinds.join(" | ") + (usual === undefined ? "" : ` (default ${usual})`);
}

/**
 * An object's members and theirs, under names such as `tables[].name`.
 * @param {Part} spec
 * @param {Part | undefined} schema
 * @returns {Field[]}
 */
export function fieldsOf(spec, schema, prefix = "", depth = 0) {
  const { properties = {}, required = [] } = resolved(spec, schema);
  return Object.entries(depth < MOST_DEPTH ? properties : {}).flatMap(([name, member]) => {
    const { items, anyOf } = resolved(spec, member);
    return [
      { name: prefix + name, schema: member, required: required.includes(name) },
      ...fieldsOf(
        spec,
        items ?? anyOf?.[0] ?? member,
        `${prefix}${name}${items ? "[]" : ""}.`,
        depth + 1,
      ),
    ];
  });
}

/**
 * The outline of a value, with its required members only.
 * @param {Part} spec
 * @param {Part} schema
 * @returns {unknown}
 */
export function sampleOf(spec, schema) {
  const {
    examples,
    enum: choices,
    type,
    items,
    minimum = 0,
    properties,
    required = [],
  } = resolved(spec, schema);
  const [kind] = [type].flat();
  if (examples ?? choices) return (examples ?? choices)[0];
  if (kind === "array") return [sampleOf(spec, items)];
  if (kind === "object") {
    return Object.fromEntries(
      required.map((/** @type {string} */ name) => [name, sampleOf(spec, properties[name])]),
    );
  }
  return kind === "boolean" ? false : kind === "integer" ? Math.max(0, minimum) : "TEXT";
}
