// Starts a search for better parameters, and shows the trials of the latest.

import { Card } from "../../components/card.js";
import { Chart, padded } from "../../components/chart.js";
import { Field, Form } from "../../components/form.js";
import { OpenJobs } from "../../components/jobs.js";
import { Problem } from "../../components/states.js";
import { get, modelPath, post, put } from "../../lib/api.js";
import { brief } from "../../lib/format.js";
import { METRICS, metricValue } from "../../lib/metrics.js";
import { useQuery } from "../../lib/query.js";
import { useChange, useService } from "../../lib/service.js";
import { html, useState } from "../../lib/vendor.js";

const USUAL_TRIALS = 30;

function Trials({ tuning: { metric, start, trials } }) {
  const { label, lower } = METRICS[metric];
  // A pruned trial saw only some of the users, so its value cannot be set beside the others.
  const values = [start, ...trials].map((trial) =>
    trial.status === "complete" ? trial.metrics[metric] : null,
  );
  const bestUntil = (place) => {
    const known = values.slice(0, place + 1).filter((value) => value !== null);
    return known.length ? Math[lower ? "min" : "max"](...known) : null;
  };
  const numbers = [...values.keys()];
  const x = { label: "Trial", values: numbers, whole: true, range: padded(numbers) };
  const series = [
    { label, look: "dots", values },
    { label: "Best so far", look: "dashed", values: numbers.map(bestUntil) },
  ];
  const early = trials.filter((trial) => trial.status !== "complete").length;
  const note = `0 is the start. ${early} of ${trials.length} trials ended early and have no dot.`;
  return html`<${Chart} summary="${label} by trial" x=${x} series=${series} />
    <small>${note}</small>`;
}

function Outcome({ model, tuning }) {
  const change = useChange();
  const { metric, start, best, params, improved } = tuning;
  if (!improved)
    return html`<p class="notice">No trial beat the parameters that it started with.</p>`;
  const adopt = () =>
    change.send(
      put(modelPath(model.name), { algorithm: model.algorithm, params }),
      post(modelPath(model.name, "/train")),
    );
  const isInUse = Object.entries(params).every(
    ([name, value]) => JSON.stringify(model.params[name]) === JSON.stringify(value),
  );
  const [before, after] = [start, best].map((trial) => metricValue(trial.metrics[metric]));
  const gain = `${METRICS[metric].label} went from ${before} to ${after} with ${brief(params)}.`;
  return html`<div class="notice good spread">
      <span>${`${gain} These rows chose the best, so expect a little less.`}</span>
      ${!isInUse && html`<button onClick=${adopt}>Use these and train</button>`}
    </div>
    <${Problem} error=${change.error} />`;
}

function Tuner({ model }) {
  const change = useChange();
  const [trials, setTrials] = useState(USUAL_TRIALS);
  const tune = post(modelPath(model.name, "/tune"), { trials });
  const latestCall = get("/jobs", { kind: "tune", model: model.name, limit: 1 });
  const latest = useQuery(latestCall, useService().edition);
  const [job] = latest.data ?? [];
  const note = "Tries other parameters on held-out rows. Nothing changes until you use the result.";
  return html`<${Card} title="Tuning" note=${note} calls=${[tune, latestCall]}>
    <${Form} onChange=${(values) => setTrials(Number(values.trials))}
      onSubmit=${() => change.send(tune)}>
      <div class="row bottom">
        <${Field} label="Trials" name="trials" type="number" min="1" defaultValue=${USUAL_TRIALS}
          required />
        <button>Tune</button>
      </div>
    <//>
    <${OpenJobs} where=${(open) => open.model === model.name && open.kind === "tune"} />
    <${Problem} error=${change.error ?? latest.error ?? job?.error} />
    ${
      job?.result &&
      html`<${Outcome} model=${model} tuning=${job.result} />
      <${Trials} tuning=${job.result} />`
    }
  <//>`;
}

const isSearched = (schema) =>
  Boolean(
    schema.search || schema.enum || schema.type === "boolean" || schema.anyOf?.some(isSearched),
  );

/** Absent for an algorithm that has nothing to tune. */
export function Tuning({ model }) {
  const algorithms = useQuery(get("/algorithms"));
  const { params } = algorithms.data?.find(({ name }) => name === model.algorithm) ?? {};
  const isTunable = params && Object.values(params.properties).some(isSearched);
  return html`<${Problem} error=${algorithms.error} onRetry=${algorithms.retry} />
    ${isTunable && html`<${Tuner} model=${model} />`}`;
}
