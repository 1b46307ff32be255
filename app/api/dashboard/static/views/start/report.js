// What checking or importing a file found.

import { Problem } from "../../components/states.js";
import { Table } from "../../components/table.js";
import { download, get } from "../../lib/api.js";
import { count, counted } from "../../lib/format.js";
import { useAction } from "../../lib/query.js";
import { html } from "../../lib/vendor.js";

const SHOWN_PROBLEMS = 5;
const PROBLEM_COLUMNS = [
  {
    title: "Where",
    cell: ({ file, line }) => [file, `Line ${count(line)}`].filter(Boolean).join(": "),
  },
  { title: "Why it is rejected", cell: (problem) => problem.cause },
];

function Rejects({ job }) {
  const action = useAction();
  const save = () => action.run(() => download(get(`/jobs/${job.id}/rejects`), "rejects.csv"));
  const rows = job.result.problems.slice(0, SHOWN_PROBLEMS);
  return html`<${Table} label="Rejected rows" columns=${PROBLEM_COLUMNS} rows=${rows} />
    <div class="row">
      <button type="button" class="quiet" onClick=${save}>Download every rejected row</button>
    </div>
    <${Problem} error=${action.error} />`;
}

export function Report({ job }) {
  const { accepted, rejected, rows, findings, members, dry_run: dryRun } = job.result;
  const amount = `${count(accepted)} of ${counted(rows, "row")}`;
  const outcome = dryRun
    ? `${amount} can be imported. Nothing is stored yet.`
    : `Imported ${amount}.`;
  const parts = Object.entries(members).map(
    ([name, part]) => `${name}: ${count(part.accepted)} ${part.kind}.`,
  );
  return html`<p class="notice ${accepted ? "good" : "bad"}" role="status">
      ${[outcome, ...parts].join(" ")}
    </p>
    ${findings.map((finding) => html`<p class="notice warn">${finding}</p>`)}
    ${rejected > 0 && html`<${Rejects} job=${job} />`}`;
}
