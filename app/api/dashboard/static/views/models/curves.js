// Learning curves: within one fit, and from version to version.

import { Card } from "../../components/card.js";
import { Chart, padded } from "../../components/chart.js";
import { Picker } from "../../components/form.js";
import { Empty } from "../../components/states.js";
import { METRICS, accuracyOf, direction } from "../../lib/metrics.js";
import { html, useState } from "../../lib/vendor.js";

const AXES = { version: "Version", rows: "Training rows" };

function ByEpoch({ version: { version, details }, calls }) {
  const curves = details.training_loss?.filter((curve) => curve.length) ?? [];
  if (!curves.length) return null;
  const length = Math.max(...curves.map((curve) => curve.length));
  const epochs = Array.from({ length }, (_, place) => place + 1);
  const series = curves.map((curve, place) => ({
    label: curves.length > 1 ? `Fit ${place + 1}` : "Loss",
    values: epochs.map((epoch) => curve[epoch - 1] ?? null),
  }));
  const x = { label: "Epoch", values: epochs, whole: true, range: padded(epochs) };
  const note = `Version ${version}'s squared error by epoch, as a share of the ratings' variance.`;
  return html`<${Card} title="Training loss" note=${note} calls=${calls}>
    <${Chart} summary=${note} x=${x} series=${series} />
  <//>`;
}

function ByVersion({ versions, calls }) {
  const [axis, setAxis] = useState("version");
  const measured = versions.filter(accuracyOf).map((v) => ({ at: v[axis], ...accuracyOf(v) }));
  const metric = measured[0]?.metric;
  // Of versions with equally many rows, the newest stands for all.
  const points = measured
    .filter((point, place) => measured.findIndex(({ at }) => at === point.at) === place)
    .filter((point) => point.metric === metric)
    .sort((a, b) => a.at - b.at);
  if (!metric) return null;

  const column = (name) => points.map((point) => point[name]);
  const x = { label: AXES[axis], values: column("at"), whole: true, range: padded(column("at")) };
  const series = [
    { label: METRICS[metric].label, values: column("value") },
    { label: "Baseline", look: "dashed", values: column("baseline") },
  ];
  const note = `${METRICS[metric].label} on held-out rows; ${direction(metric)}.`;
  const tools = html`<${Picker} label="Plot by" options=${Object.entries(AXES)} value=${axis}
    onPick=${setAxis} />`;
  return html`<${Card} title="Accuracy" note=${note} tools=${tools} calls=${calls}>
    ${
      points.length > 1
        ? html`<${Chart} summary=${note} x=${x} series=${series} />`
        : html`<${Empty} title="For a curve, add data and train again" />`
    }
  <//>`;
}

export function Curves({ versions, shown, calls }) {
  return html`<div class="columns">
    <${ByEpoch} version=${shown} calls=${calls} />
    <${ByVersion} versions=${versions} calls=${calls} />
  </div>`;
}
