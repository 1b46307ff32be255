// An algorithm's parameters as form fields, from their JSON Schema, and back again.

import { Field, Options } from "../../components/form.js";
import { words } from "../../lib/format.js";
import { html } from "../../lib/vendor.js";

// Keeps parameters apart from the form's own fields, and from those of the algorithm before.
const prefixOf = (algorithm) => `${algorithm}.`;

/** An optional value's schema is that of the value. */
function typeOf(schema) {
  const types = schema.anyOf?.filter(({ type }) => type !== "null") ?? [schema];
  return types.length === 1 ? types[0] : {};
}

/** Every control holds its value as JSON, and is empty for the default. */
function ParamField({ prefix, name, schema, value }) {
  const { type, enum: choices, minimum, maximum, exclusiveMinimum } = typeOf(schema);
  const field = { label: words(name), name: prefix + name, hint: schema.description };
  const given = value == null ? "" : JSON.stringify(value);
  if (choices || type === "boolean") {
    const options = (choices ?? [true, false]).map((one) => [JSON.stringify(one), String(one)]);
    const usual = ["", `Default (${schema.default ?? "automatic"})`];
    return html`<${Field} as="select" ...${field}>
      <${Options} options=${[usual, ...options]} chosen=${given} />
    <//>`;
  }
  const placeholder = schema.default == null ? "automatic" : JSON.stringify(schema.default);
  const typed = { ...field, placeholder, defaultValue: given };
  if (type === "integer" || type === "number") {
    return html`<${Field} type="number" step=${type === "integer" ? 1 : "any"}
      min=${minimum ?? exclusiveMinimum} max=${maximum} ...${typed} />`;
  }
  return html`<${Field} as="textarea" rows="2" ...${typed} label="${field.label}, as JSON" />`;
}

export function ParamFields({ algorithm, params }) {
  const prefix = prefixOf(algorithm.name);
  const isSeed = ([name]) => name === "seed";
  const properties = Object.entries(algorithm.params.properties).sort(
    (a, b) => isSeed(a) - isSeed(b),
  );
  return html`<div class="fields">
    ${properties.map(
      ([name, schema]) =>
        html`<${ParamField} ...${{ prefix, name, schema }} value=${params[name]} />`,
    )}
  </div>`;
}

/** The parameters that a form's values give. It throws if one is not JSON. */
export function readParams(values) {
  const prefix = prefixOf(values.algorithm);
  const given = Object.entries(values).filter(
    ([key, text]) => key.startsWith(prefix) && text.trim(),
  );
  return Object.fromEntries(
    given.map(([key, text]) => {
      const name = key.slice(prefix.length);
      try {
        // A number field may hold .5, which JSON does not allow.
        return [name, Number.isFinite(Number(text)) ? Number(text) : JSON.parse(text)];
      } catch (error) {
        throw new Error(`${words(name)}: ${error.message}`);
      }
    }),
  );
}
