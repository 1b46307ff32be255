// What a fit chose or found. Each algorithm has its own details, so they are shown by their shape.

import { Card } from "../../components/card.js";
import { Facts, Table } from "../../components/table.js";
import { brief, words } from "../../lib/format.js";
import { METRICS } from "../../lib/metrics.js";
import { html } from "../../lib/vendor.js";

const isRecord = (value) => value !== null && typeof value === "object" && !Array.isArray(value);
const isTable = (value) => Array.isArray(value) && value.length > 0 && value.every(isRecord);
const heading = (name) => METRICS[name]?.label ?? words(name);

function cell(value) {
  if (typeof value === "number") return brief(value);
  const Tag = isRecord(value) ? "small" : "span";
  return html`<${Tag} class="prose">${brief(value)}<//>`;
}

function Records({ name, records }) {
  const given = (record) => Object.keys(record).filter((field) => record[field] !== null);
  const fields = [...new Set(records.flatMap(given))];
  const columns = fields.map((field) => ({
    title: heading(field),
    numeric: records.some((record) => typeof record[field] === "number"),
    cell: (record) => cell(record[field] ?? null),
  }));
  return html`<div>
    <h3>${heading(name)}</h3>
    <${Table} label=${heading(name)} columns=${columns} rows=${records} />
  </div>`;
}

export function Details({ version, calls }) {
  const all = Object.entries(version.details).filter(([name]) => name !== "training_loss");
  if (!all.length) return null;
  const tables = all.filter(([, value]) => isTable(value));
  const facts = all.filter(([, value]) => !isTable(value));
  const table = ([name, records]) => html`<${Records} name=${name} records=${records} />`;
  return html`<${Card} title=${`What version ${version.version} chose`} calls=${calls}>
    <${Facts} facts=${facts.map(([name, value]) => [heading(name), brief(value)])} />
    ${tables.length > 0 && html`<div class="shelf">${tables.map(table)}</div>`}
  <//>`;
}
