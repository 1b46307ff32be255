// Each model's age, and its accuracy beside the baseline's.

import { Card } from "../../components/card.js";
import { OpenJobs } from "../../components/jobs.js";
import { Badge, Loaded } from "../../components/states.js";
import { Table } from "../../components/table.js";
import { get, modelPath } from "../../lib/api.js";
import { ago } from "../../lib/format.js";
import { METRICS, accuracyOf, describeMetric, metricValue } from "../../lib/metrics.js";
import { useQuery } from "../../lib/query.js";
import { link } from "../../lib/route.js";
import { useService } from "../../lib/service.js";
import { html } from "../../lib/vendor.js";

const versionsCall = (model) => get(modelPath(model.name, "/versions"));

/** A query whose data maps each model's name to its versions. */
export function useVersions() {
  const { models, edition } = useService();
  const query = useQuery(models.map(versionsCall), edition);
  const isComplete = query.data?.length === models.length;
  const pairs = isComplete && models.map((model, place) => [model.name, query.data[place]]);
  return { ...query, data: isComplete ? new Map(pairs) : undefined };
}

function Accuracy({ accuracy: { metric, value } }) {
  return html`<abbr title=${describeMetric(metric)}>${METRICS[metric].label}</abbr>
    ${` ${metricValue(value)}`}`;
}

const COLUMNS = [
  {
    title: "Model",
    cell: ({ model: { name } }) => html`<a href=${link("models", { model: name })}>${name}</a>`,
  },
  { title: "Status", cell: ({ model }) => html`<${Badge}>${model.status}<//>` },
  { title: "Serving", cell: ({ live }) => (live ? `${live.algorithm} v${live.version}` : "–") },
  { title: "Trained", cell: ({ live }) => (live ? ago(live.created_at) : "–") },
  {
    title: "Accuracy",
    numeric: true,
    cell: ({ accuracy }) => (accuracy ? html`<${Accuracy} accuracy=${accuracy} />` : "–"),
  },
  { title: "Baseline", numeric: true, cell: ({ accuracy }) => metricValue(accuracy?.baseline) },
  {
    title: "On held-out rows",
    cell: ({ accuracy }) =>
      html`<span class=${accuracy?.gain > 0 ? "gain" : "muted"}>
        ${accuracy?.verdict ?? "Not measured"}
      </span>`,
  },
];

export function LiveModels({ versions }) {
  const { models } = useService();
  function table(byName) {
    const rows = models.map((model) => {
      const live = byName.get(model.name).find((version) => version.live);
      return { model, live, accuracy: live && accuracyOf(live) };
    });
    return html`<${Table} label="Models" columns=${COLUMNS} rows=${rows} />`;
  }
  return html`<${Card} title="Models" calls=${[get("/models"), ...models.map(versionsCall)]}>
    <${Loaded} query=${versions}>${table}<//>
    <${OpenJobs} />
  <//>`;
}
