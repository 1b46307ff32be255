// Whatever someone should look at, in plain words.

import { Card } from "../../components/card.js";
import { describeJob } from "../../components/jobs.js";
import { get } from "../../lib/api.js";
import { ago } from "../../lib/format.js";
import { accuracyOf } from "../../lib/metrics.js";
import { link } from "../../lib/route.js";
import { useService } from "../../lib/service.js";
import { html } from "../../lib/vendor.js";

const LONG_WAIT_MS = 60_000;

function* modelConcerns({ status, error, pinned }, versions) {
  const [newest] = versions;
  const live = versions.find((version) => version.live);
  const accuracy = live && accuracyOf(live);
  if (status === "failed") yield `Its last training failed. ${error}`;
  if (status === "untrained") yield "It has data to learn from, but has not trained yet.";
  if (newest?.held_back && !newest.live) {
    yield `Version ${newest.version} was held back. ${newest.held_back}`;
  } else if (pinned && newest !== live) {
    yield "It is pinned to an older version, so retraining changes nothing.";
  }
  if (accuracy?.gain < 0) yield `On held-out rows it does ${accuracy.verdict}.`;
}

function* jobConcerns(jobs) {
  const stuck = jobs.find(
    (job) => job.status === "queued" && Date.now() - new Date(job.created_at) > LONG_WAIT_MS,
  );
  if (stuck && !jobs.some((job) => job.status === "running")) {
    yield `“${describeJob(stuck)}” was queued ${ago(stuck.created_at)}. Check that a worker runs.`;
  }
  const lastImport = jobs.find((job) => job.kind === "import");
  if (lastImport?.status === "failed") yield `The last file could not be read. ${lastImport.error}`;
}

export function Attention({ versions }) {
  const { stats, models, jobs } = useService();
  if (!versions) return null;
  const ofModel = (model) =>
    [...modelConcerns(model, versions.get(model.name))].map(
      (text) =>
        html`<a href=${link("models", { model: model.name })}>${model.name}</a>${`: ${text}`}`,
    );
  const concerns = [...models.flatMap(ofModel), ...jobConcerns(jobs), ...stats.findings];
  const calm = html`<p class="notice good">Nothing needs attention.</p>`;
  return html`<${Card} title="Health" calls=${[get("/stats"), get("/jobs", { limit: 50 })]}>
    ${concerns.length ? concerns.map((text) => html`<p class="notice warn">${text}</p>`) : calm}
  <//>`;
}
