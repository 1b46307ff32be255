// The registered models, and one of them in full.

import { Heading } from "../../components/shell.js";
import { Badge, Empty } from "../../components/states.js";
import { link } from "../../lib/route.js";
import { useService } from "../../lib/service.js";
import { html } from "../../lib/vendor.js";
import { ModelForm } from "./form.js";
import { Model } from "./model.js";

export function Models({ params }) {
  const { models } = useService();
  const isNew = params.form === "new";
  const name = isNew ? undefined : (params.model ?? models[0].name);
  const model = models.find((model) => model.name === name);

  function content() {
    if (isNew) return html`<${ModelForm} />`;
    if (!model) return html`<${Empty} title=${`There is no model named ${name}`} />`;
    if (params.form === "edit") return html`<${ModelForm} key=${name} model=${model} />`;
    return html`<${Model} key=${name} model=${model} />`;
  }

  const entry = (listed) =>
    html`<a href=${link("models", { model: listed.name })} aria-current=${listed === model}>
      <span class="name"><strong>${listed.name}</strong><small>${listed.algorithm}</small></span>
      <${Badge}>${listed.status}<//>
    </a>`;
  return html`<${Heading} title="Models"
    lead="Each training makes a version, which is measured before it serves.">
      <a class="button primary" href=${link("models", { form: "new" })}>New model</a>
    <//>
    <div class="with-sidebar">
      <nav class="entries card" aria-label="Models">${models.map(entry)}</nav>
      <div class="stack">${content()}</div>
    </div>`;
}
