// One file: checked by a dry run after each change of the mapping, and then imported.

import { Card } from "../../components/card.js";
import { OpenJobs, Progress } from "../../components/jobs.js";
import { Problem } from "../../components/states.js";
import { get, post, send, upload } from "../../lib/api.js";
import { bytes, counted } from "../../lib/format.js";
import { isOpen, useChange, useService } from "../../lib/service.js";
import { html, useEffect, useState } from "../../lib/vendor.js";
import { Mapping } from "./mapping.js";
import { Report } from "./report.js";

const WAIT_SECONDS = 20;
const FIRST_OPTIONS = { kind: "ratings" };

const importCall = (file, options) => ({ ...post("/import", undefined, options), file });

function useImport(file) {
  const { refresh } = useService();
  const { run, busy, error } = useChange();
  const [state, setState] = useState({});
  const start = (options, dryRun) =>
    run(async () => {
      const call = importCall(file, { ...options, dry_run: dryRun });
      setState({ sent: 0 });
      let job = await upload(call, (sent) => setState({ sent })).finally(() => setState({}));
      refresh();
      while (isOpen(job)) job = await send(get(`/jobs/${job.id}`, { wait: WAIT_SECONDS }));
      if (job.status !== "succeeded") throw new Error(job.error ?? "It was cancelled.");
      setState({ job, options });
    });
  return { ...state, busy, error, start };
}

export function Importer({ file, onClose }) {
  const [options, setOptions] = useState(FIRST_OPTIONS);
  const reading = useImport(file);
  useEffect(() => void reading.start(options, true), []);

  const report = reading.job?.result;
  const isStored = report?.dry_run === false;
  const isChecked = JSON.stringify(reading.options) === JSON.stringify(options);
  const canStore = isChecked && report.accepted > 0;
  const action = canStore ? `Import ${counted(report.accepted, "row")}` : "Check again";
  const status = html`${
    reading.sent !== undefined && html`<${Progress} label="Uploading" done=${reading.sent} />`
  }
    <${OpenJobs} where=${(job) => job.kind === "import"} />
    <${Problem} error=${reading.error} />
    ${report && html`<${Report} job=${reading.job} />`}`;
  const close = html`<button type="button" onClick=${onClose}>Choose another file</button>`;

  return html`<${Card} title=${file.name} note=${bytes(file.size)}
    calls=${[importCall(file, options)]}>
    ${
      isStored
        ? html`${status}<div class="row">${close}</div>`
        : html`<${Mapping} file=${file} kind=${options.kind} read=${report?.columns}
          onChange=${setOptions} onSubmit=${() => reading.start(options, !canStore)}>
          ${status}
          <div class="row">
            <button class="primary" aria-busy=${reading.busy}>
              ${reading.busy ? "Working…" : action}
            </button>
            ${close}
          </div>
        <//>`
    }
  <//>`;
}
