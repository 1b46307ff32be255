// Registers a model or changes one, in a form made from /algorithms.

import { Card } from "../../components/card.js";
import { Field, Form, Options } from "../../components/form.js";
import { Loaded, Problem } from "../../components/states.js";
import { get, modelPath, post, put, send } from "../../lib/api.js";
import { useQuery } from "../../lib/query.js";
import { link, visit } from "../../lib/route.js";
import { useChange, useService } from "../../lib/service.js";
import { TASKS } from "../../lib/tasks.js";
import { html, useState } from "../../lib/vendor.js";
import { ParamFields, readParams } from "./params.js";

const ALGORITHMS = get("/algorithms");
const NAME_HINT = "Calls choose it with `model=NAME`.";
const SCHEDULE_HINT = "`auto`, `manual`, a number of seconds, or a cron line in UTC.";

function registration(values) {
  const retrain = Number(values.retrain) || values.retrain;
  const body = { algorithm: values.algorithm, params: readParams(values), retrain };
  return put(modelPath(values.name), { ...body, validate: "validate" in values });
}

function Fields({ algorithms, model, first }) {
  const [name, setName] = useState(first);
  const algorithm = algorithms.find((one) => one.name === name);
  const group = ([task, label]) => {
    const names = algorithms.filter((one) => one.task === task).map((one) => one.name);
    return html`<optgroup label=${label}><${Options} options=${names} chosen=${name} /></optgroup>`;
  };
  return html`<div class="fields">
      <${Field} label="Name" name="name" defaultValue=${model?.name} readonly=${Boolean(model)}
        maxlength="64" autocomplete="off" required hint=${NAME_HINT} />
      <${Field} as="select" label="Algorithm" name="algorithm"
        onChange=${(event) => setName(event.target.value)}>
        ${Object.entries(TASKS).map(group)}
      <//>
      <${Field} label="Retraining" name="retrain" defaultValue=${model?.retrain ?? "auto"}
        hint=${SCHEDULE_HINT} required />
    </div>
    <p class="notice">${algorithm.description}</p>
    <${ParamFields} key=${name} algorithm=${algorithm}
      params=${name === model?.algorithm ? model.params : {}} />
    <label class="check">
      <input type="checkbox" name="validate" defaultChecked=${model?.validate ?? true} />
      Measure each version on held-out rows, and hold back a clearly worse one
    </label>`;
}

export function ModelForm({ model }) {
  const { models, stats } = useService();
  const algorithms = useQuery(ALGORITHMS);
  const change = useChange();
  const [draft, setDraft] = useState();

  function preview(values) {
    try {
      setDraft(values.name && registration(values));
    } catch {
      // Saving says what is wrong.
      setDraft(undefined);
    }
  }

  const save = (values) =>
    change.run(async () => {
      if (!model && models.some(({ name }) => name === values.name)) {
        throw new Error(`Name: There is already a model named ${values.name}`);
      }
      await send(registration(values));
      await send(post(modelPath(values.name, "/train")));
      visit("models", { model: values.name });
    });

  const first = model?.algorithm ?? (stats.ratings ? "bias_svd" : "implicit_als");
  const title = model ? `Change ${model.name}` : "New model";
  return html`<${Card} title=${title} calls=${[ALGORITHMS, draft].filter(Boolean)}>
    <${Loaded} query=${algorithms}>
      ${(all) => html`<${Form} onChange=${preview} onSubmit=${save}>
        <${Fields} algorithms=${all} model=${model} first=${first} />
        <${Problem} error=${change.error} />
        <div class="row">
          <button class="primary" aria-busy=${change.busy}>Save and train</button>
          <a class="button" href=${link("models", { model: model?.name })}>Cancel</a>
        </div>
      <//>`}
    <//>
  <//>`;
}
