// Rows as a table, which on a phone becomes a list with each value under its title.

import { html } from "../lib/vendor.js";

/** Each column is `{title, cell, numeric?, hint?}`, where `cell` is a function of a row. */
export function Table({ label, columns, rows }) {
  const kind = (column) => (column.numeric ? "numeric" : undefined);
  const head = (column) =>
    html`<th scope="col" class=${kind(column)} title=${column.hint}>${column.title}</th>`;
  const cell = (column, row) =>
    html`<td class=${kind(column)} data-title=${column.title}>${column.cell(row)}</td>`;
  const line = (row) => html`<tr>${columns.map((column) => cell(column, row))}</tr>`;
  return html`<div class="scrolling" tabindex="0">
    <table aria-label=${label}>
      <thead><tr>${columns.map(head)}</tr></thead>
      <tbody>${rows.map(line)}</tbody>
    </table>
  </div>`;
}

/** Values under their names. */
export function Facts({ facts, look = "facts" }) {
  return html`<dl class=${look}>
    ${facts.map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}
  </dl>`;
}
