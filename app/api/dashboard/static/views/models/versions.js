// A model's versions, any of which can be made to serve.

import { Card } from "../../components/card.js";
import { Badge, Problem } from "../../components/states.js";
import { Table } from "../../components/table.js";
import { modelPath, post } from "../../lib/api.js";
import { ago, brief, bytes, count, duration } from "../../lib/format.js";
import { METRICS, describeMetric, metricValue } from "../../lib/metrics.js";
import { useChange } from "../../lib/service.js";
import { html } from "../../lib/vendor.js";

const SHOWN_METRICS = ["rmse", "mae", "ndcg", "recall"];

const label = ({ version, live, held_back: heldBack }) =>
  html`<span class="row tight">
    ${`v${version}`}
    ${live && html`<${Badge}>live<//>`}
    ${heldBack && html`<${Badge}>held back<//>`}
  </span>`;

const recipe = ({ algorithm, params }) =>
  html`${algorithm}
    ${Object.keys(params).length > 0 && html`<small class="prose">${brief(params)}</small>`}`;

export function Versions({ model, versions, call }) {
  const change = useChange();
  const activation = (version) => post(modelPath(model.name, "/activate"), { version });
  const activate = (version) => () => change.send(activation(version));
  const action = ({ version, live }) =>
    !live &&
    html`<button class="quiet" onClick=${activate(version)}>
      ${version < model.version ? `Roll back to v${version}` : `Serve v${version}`}
    </button>`;

  const measured = SHOWN_METRICS.filter((name) =>
    versions.some((v) => name in (v.validation ?? {})),
  );
  const columns = [
    { title: "Version", cell: label },
    { title: "Algorithm", cell: recipe },
    { title: "Trained", cell: (version) => ago(version.created_at) },
    { title: "Rows", numeric: true, cell: (version) => count(version.rows) },
    ...measured.map((metric) => ({
      title: METRICS[metric].label,
      hint: describeMetric(metric),
      numeric: true,
      cell: (version) => metricValue(version.validation?.[metric]),
    })),
    { title: "Fit", numeric: true, cell: (version) => duration(version.fit_seconds) },
    { title: "Size", numeric: true, cell: (version) => bytes(version.snapshot_bytes) },
    { title: "Action", numeric: true, cell: action },
  ];
  const reason = ({ version, held_back: why }) =>
    why && html`<p class="notice warn">${`Version ${version} was held back. ${why}`}</p>`;

  return html`<${Card} title="Versions" calls=${[call, activation(versions.at(-1).version)]}>
    ${
      model.pinned &&
      html`<div class="notice spread">
      <span>${`Version ${model.version} is pinned: it keeps serving through later retrains.`}</span>
      <button onClick=${activate(null)}>Follow the newest</button>
    </div>`
    }
    <${Problem} error=${change.error} />
    <${Table} label="Versions" columns=${columns} rows=${versions} />
    ${versions.map(reason)}
  <//>`;
}
