// Work under way.

import { post } from "../lib/api.js";
import { isOpen, useChange, useService } from "../lib/service.js";
import { html } from "../lib/vendor.js";
import { Problem } from "./states.js";

const ACTIVITIES = {
  import: "Reading the file",
  train: "Training",
  tune: "Tuning",
  compare: "Comparing models",
};

export const describeJob = (job) => [ACTIVITIES[job.kind], job.model].filter(Boolean).join(" ");

/** Without `done`, it is waiting. */
export function Progress({ label, done, children }) {
  const waiting = done === undefined;
  return html`<div class="progress">
    <span>${label}</span>
    <progress aria-label=${label} value=${done ?? 0}></progress>
    <span class="muted numeric">${waiting ? "queued" : `${Math.floor(100 * done)}%`}</span>
    ${children}
  </div>`;
}

function JobProgress({ job }) {
  const change = useChange();
  const cancel = () => change.send(post(`/jobs/${job.id}/cancel`));
  const done = job.status === "queued" ? undefined : job.progress;
  return html`<${Progress} label=${describeJob(job)} done=${done}>
      <button type="button" onClick=${cancel}>Cancel</button>
    <//>
    <${Problem} error=${change.error} />`;
}

/** The queued and running jobs for which `where` holds, oldest first. */
export function OpenJobs({ where = () => true }) {
  const open = useService().jobs.filter(isOpen).filter(where).reverse();
  return open.map((job) => html`<${JobProgress} key=${job.id} job=${job} />`);
}
