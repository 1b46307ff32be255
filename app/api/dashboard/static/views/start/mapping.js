// How a file is read: which column holds which field, and the options of its format.

import { Field, Form, Options } from "../../components/form.js";
import { words } from "../../lib/format.js";
import { html, useEffect, useId, useState } from "../../lib/vendor.js";

const FIELDS = {
  ratings: ["user", "item", "rating", "timestamp"],
  events: ["user", "item", "timestamp", "type", "value", "id"],
  items: ["item", "title", "categories", "available"],
};
const KINDS = [
  ["ratings", "Ratings"],
  ["events", "Events: views, purchases…"],
  ["items", "Items, with their titles"],
];
const CHOSEN_OPTIONS = {
  header: [
    ["true", "The first row has names"],
    ["false", "There is none"],
  ],
  date_order: [
    ["dmy", "Day, month, year"],
    ["mdy", "Month, day, year"],
    ["ymd", "Year, month, day"],
  ],
  decimal: [
    ["point", "Point: 4.5"],
    ["comma", "Comma: 4,5"],
  ],
};
const TYPED_OPTIONS = {
  delimiter: "Such as ; or tab",
  encoding: "Such as cp1251",
  timestamp_format: "unix, excel or %d.%m.%Y",
  event_type: "For events that name none",
  sheet: "Of a workbook",
  member: "One file of a zip",
};
const PREVIEW_BYTES = 4096;
const PREVIEW_LINES = 4;

/** The first lines of a text file; none of any other. */
function useFirstLines(file) {
  const [lines, setLines] = useState([]);
  useEffect(() => {
    const keep = (text) => text.includes("\0") || setLines(text.split(/\r?\n/, PREVIEW_LINES));
    // A file that cannot be read fails its upload too, which is where that is said.
    file
      .slice(0, PREVIEW_BYTES)
      .text()
      .then(keep, () => setLines([]));
  }, [file]);
  return lines;
}

function FormatOptions() {
  const choice = ([name, options]) =>
    html`<${Field} as="select" label=${words(name)} name=${name}>
      <${Options} options=${[["", "Work it out"], ...options]} />
    <//>`;
  const text = ([name, example]) =>
    html`<${Field} label=${words(name)} name=${name} placeholder=${example} />`;
  return html`<details>
    <summary>Format options</summary>
    <div class="fields">
      ${Object.entries(CHOSEN_OPTIONS).map(choice)}${Object.entries(TYPED_OPTIONS).map(text)}
    </div>
  </details>`;
}

/** `read` has the column that the last check took for each field. */
export function Mapping({ file, kind, read, onChange, onSubmit, children }) {
  const namesId = useId();
  const lines = useFirstLines(file);
  const names = lines[0]?.split(/[,;\t|]/).map((name) => name.replaceAll('"', "").trim()) ?? [];

  function change(values) {
    const applies = (name) =>
      !name.endsWith("_column") || FIELDS[values.kind].includes(name.replace("_column", ""));
    const given = Object.entries(values).filter(([name, value]) => value && applies(name));
    onChange(Object.fromEntries(given));
  }

  const column = (field) =>
    html`<${Field} key=${field} label="${words(field)} column" name="${field}_column"
      list=${namesId} autocomplete="off" placeholder=${read?.[field] ?? "Name or number"}
      hint=${read && (read[field] ? `Read from “${read[field]}”` : "Not read")} />`;
  return html`<${Form} onChange=${change} onSubmit=${onSubmit}>
    ${lines.length > 0 && html`<pre class="scrolling" tabindex="0">${lines.join("\n")}</pre>`}
    <div class="fields">
      <${Field} as="select" label="The rows are" name="kind"><${Options} options=${KINDS} /><//>
      ${FIELDS[kind].map(column)}
    </div>
    <datalist id=${namesId}><${Options} options=${[...new Set(names)]} /></datalist>
    <${FormatOptions} />
    ${children}
  <//>`;
}
