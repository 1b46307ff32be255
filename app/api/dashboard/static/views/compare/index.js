// Copies of several models, trained and tested on one shared split.

import { Heading } from "../../components/shell.js";
import { Empty, Loaded, Problem } from "../../components/states.js";
import { get } from "../../lib/api.js";
import { useQuery } from "../../lib/query.js";
import { useService } from "../../lib/service.js";
import { html, useState } from "../../lib/vendor.js";
import { CompareForm } from "./form.js";
import { Leaderboard } from "./leaderboard.js";
import { Tradeoff } from "./tradeoff.js";

const LATEST = get("/jobs", { kind: "compare", status: "succeeded", limit: 1 });

function Results({ job }) {
  const [metric, setMetric] = useState(job.result.metric);
  const shared = { board: job.result, metric, calls: [get(`/jobs/${job.id}`)] };
  return html`<${Leaderboard} ...${shared} finished=${job.finished_at} onMetric=${setMetric} />
    <${Tradeoff} ...${shared} />`;
}

export function Compare() {
  const { jobs, edition } = useService();
  const latest = useQuery(LATEST, edition);
  const results = ([job]) =>
    job
      ? html`<${Results} key=${job.id} job=${job} />`
      : html`<${Empty} title="The leaderboard appears here" />`;
  return html`<${Heading} title="Compare"
      lead="Copies train on the same rows and are tested on the rest. No live model changes." />
    <${CompareForm} />
    <${Problem} error=${jobs.find((job) => job.kind === "compare")?.error} />
    <${Loaded} query=${latest}>${results}<//>`;
}
