// Chooses what to compare, and on which rows.

import { Card } from "../../components/card.js";
import { Field, Form, Options } from "../../components/form.js";
import { OpenJobs } from "../../components/jobs.js";
import { Loaded, Problem } from "../../components/states.js";
import { get, post } from "../../lib/api.js";
import { useQuery } from "../../lib/query.js";
import { useChange, useService } from "../../lib/service.js";
import { TASKS } from "../../lib/tasks.js";
import { html, useState } from "../../lib/vendor.js";

const SPLITS = [
  ["recent", "Each user's latest rows"],
  ["last", "Each user's latest, rounded down"],
  ["time", "Everything after a moment"],
  ["random", "Random rows"],
  ["kfold", "Every row, in folds"],
];
const USUAL = { method: "recent", percent: 10, folds: 5, n: 10 };

function comparison(models, values) {
  const { method, percent, folds, n } = { ...USUAL, ...values };
  const size = method === "kfold" ? { folds: Number(folds) } : { fraction: percent / 100 };
  return post("/evaluate/compare", { models, split: { method, ...size }, n: Number(n) });
}

function Choices({ legend, entries, chosen, onToggle }) {
  const chip = ({ name, description, algorithm }) =>
    html`<label class="chip" title=${description ?? algorithm}>
      <input type="checkbox" checked=${chosen.includes(name)} onChange=${() => onToggle(name)} />
      ${name}
    </label>`;
  return html`<fieldset>
    <legend>${legend}</legend>
    <div class="row tight">${entries.map(chip)}</div>
  </fieldset>`;
}

function SplitFields({ method }) {
  const number = (name, label, min, max) =>
    html`<${Field} key=${name} type="number" label=${label} name=${name} min=${min} max=${max}
      defaultValue=${USUAL[name]} required />`;
  const size =
    method === "kfold" ? number("folds", "Folds", 2, 20) : number("percent", "Held out, %", 1, 99);
  return html`<${Field} as="select" label="Test on" name="method">
      <${Options} options=${SPLITS} />
    <//>
    ${size}
    ${number("n", "List length", 1)}`;
}

export function CompareForm() {
  const { models, stats } = useService();
  const algorithms = useQuery(get("/algorithms"));
  const change = useChange();
  const [chosen, setChosen] = useState(
    stats.ratings ? ["ratings", "baseline"] : ["ranking", "popular"],
  );
  const [values, setValues] = useState(USUAL);
  const call = comparison(chosen, values);
  const onToggle = (name) =>
    setChosen(chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name]);

  function form(all) {
    // A name that is both stands for the model.
    const unshadowed = all.filter(({ name }) => !models.some((model) => model.name === name));
    const ofTask = ([task, label]) => [label, unshadowed.filter((one) => one.task === task)];
    const groups = [["Your models", models], ...Object.entries(TASKS).map(ofTask)];
    const choices = ([legend, entries]) =>
      html`<${Choices} ...${{ legend, entries, chosen, onToggle }} />`;
    return html`<${Form} onChange=${setValues} onSubmit=${() => change.send(call)}>
      ${groups.map(choices)}
      <div class="row bottom">
        <${SplitFields} method=${values.method} />
        <button class="primary" disabled=${!chosen.length}>Compare</button>
      </div>
    <//>`;
  }

  return html`<${Card} title="What to compare" calls=${[call]}>
    <${Loaded} query=${algorithms}>${form}<//>
    <${Problem} error=${change.error} />
    <${OpenJobs} where=${(job) => job.kind === "compare"} />
  <//>`;
}
