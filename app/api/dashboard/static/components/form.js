// Forms whose values stay in the page's own controls until they are needed.

import { html, useId } from "../lib/vendor.js";

/** Both callbacks get the controls' values by name. */
export function Form({ onSubmit, onChange, children }) {
  const valuesOf = (event) => Object.fromEntries(new FormData(event.currentTarget));
  function submit(event) {
    event.preventDefault();
    onSubmit(valuesOf(event));
  }
  const change = (event) => onChange?.(valuesOf(event));
  return html`<form class="stack" onSubmit=${submit} onInput=${change}>${children}</form>`;
}

/** `options` are texts, or pairs of a value and its text. */
export function Options({ options, chosen }) {
  return options.map((option) => {
    const [value, text] = Array.isArray(option) ? option : [option, option];
    return html`<option key=${value} value=${value} selected=${value === chosen}>${text}</option>`;
  });
}

/** The API's descriptions put names between backticks. */
function withCode(text) {
  return text.split("`").map((part, place) => (place % 2 ? html`<code>${part}</code>` : part));
}

/** A control with its label and hint: an input, unless `as` names another element. */
export function Field({ label, hint, as = "input", children, ...control }) {
  const id = useId();
  return html`<div class="field ${as}">
    <label for=${id}>${label}</label>
    <${as} id=${id} aria-describedby=${hint && `${id}-hint`} ...${control}>${children}<//>
    ${hint && html`<small id="${id}-hint">${withCode(hint)}</small>`}
  </div>`;
}

/** A choice that takes effect at once. */
export function Picker({ label, options, value, onPick }) {
  return html`<select aria-label=${label} onChange=${(event) => onPick(event.target.value)}>
    <${Options} options=${options} chosen=${value} />
  </select>`;
}
