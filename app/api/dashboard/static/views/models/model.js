// One model: what it is, what can be done with it, and what came of that.

import { Card } from "../../components/card.js";
import { OpenJobs } from "../../components/jobs.js";
import { Empty, Loaded, Problem } from "../../components/states.js";
import { Facts } from "../../components/table.js";
import { get, modelPath, post, remove, send } from "../../lib/api.js";
import { brief } from "../../lib/format.js";
import { useQuery } from "../../lib/query.js";
import { link, visit } from "../../lib/route.js";
import { useChange, useService } from "../../lib/service.js";
import { TASKS } from "../../lib/tasks.js";
import { html } from "../../lib/vendor.js";
import { Curves } from "./curves.js";
import { Details } from "./details.js";
import { Tuning } from "./tuning.js";
import { Versions } from "./versions.js";

const DEFAULT_MODELS = ["ratings", "ranking"];

function Summary({ model }) {
  const { name, params, retrain } = model;
  const change = useChange();
  const train = post(modelPath(name, "/train"));

  function erase() {
    if (!confirm(`Delete ${name} with all its versions?`)) return;
    change.run(() => send(remove(modelPath(name))).then(() => visit("models")));
  }

  const isDefault = DEFAULT_MODELS.includes(name);
  const facts = [
    ["Algorithm", model.algorithm],
    ["Serving", model.version ? `Version ${model.version}` : "Nothing yet"],
    ["Retraining", typeof retrain === "number" ? `Every ${retrain} s` : retrain],
    ["Parameters", Object.keys(params).length ? brief(params) : "The defaults"],
  ];
  return html`<${Card} title=${name} note=${TASKS[model.task]}
    calls=${[get(modelPath(name)), train]}>
    <${Facts} facts=${facts} />
    ${model.status === "idle" && html`<p class="notice">It has no data to learn from yet.</p>`}
    <${Problem} error=${change.error ?? (model.status === "failed" && model.error)} />
    <div class="row">
      <button class="primary" onClick=${() => change.send(train)}>Train</button>
      <a class="button" href=${link("models", { model: name, form: "edit" })}>Change</a>
      ${!isDefault && html`<button class="danger" onClick=${erase}>Delete</button>`}
    </div>
    <${OpenJobs} where=${(job) => job.model === name && job.kind === "train"} />
  <//>`;
}

export function Model({ model }) {
  const call = get(modelPath(model.name, "/versions"));
  const query = useQuery(call, useService().edition);

  function history(versions) {
    if (!versions.length) return html`<${Empty} title="No version has been trained yet" />`;
    const shown = versions.find((version) => version.live) ?? versions[0];
    return html`<${Versions} model=${model} versions=${versions} call=${call} />
      <${Curves} versions=${versions} shown=${shown} calls=${[call]} />
      <${Details} version=${shown} calls=${[call]} />`;
  }

  return html`<${Summary} model=${model} />
    <${Loaded} query=${query}>${history}<//>
    <${Tuning} model=${model} />`;
}
