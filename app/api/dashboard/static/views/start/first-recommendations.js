// The training that follows an import, and the list that comes of it.

import { Card } from "../../components/card.js";
import { OpenJobs } from "../../components/jobs.js";
import { Loaded, Problem } from "../../components/states.js";
import { get, modelPath, post } from "../../lib/api.js";
import { titleOf } from "../../lib/format.js";
import { useQuery } from "../../lib/query.js";
import { link } from "../../lib/route.js";
import { useChange, useService } from "../../lib/service.js";
import { html } from "../../lib/vendor.js";

function Untrained() {
  const { models } = useService();
  const change = useChange();
  const due = models.filter(({ status }) => status === "untrained" || status === "failed");
  const train = () => change.send(...due.map(({ name }) => post(modelPath(name, "/train"))));
  const ranking = models.find((model) => model.name === "ranking");
  if (ranking.status === "idle") {
    return html`<p class="notice warn">Lists need events or liked ratings.</p>`;
  }
  return html`<${Problem} error=${change.error ?? ranking.error} />
    <div class="row">
      <span class="muted">They appear here once the first model has trained.</span>
      ${due.includes(ranking) && html`<button onClick=${train}>Train now</button>`}
    </div>`;
}

function FirstList({ user, items }) {
  const entry = (listed) =>
    html`<li>
      <a href=${link("playground", { user, item: listed.item })}>
        <span class="name">${titleOf(listed)}</span><span class="cue">Why this?</span>
      </a>
    </li>`;
  return html`<p class="muted">${`For ${user}, the most active user:`}</p>
    ${
      items.length
        ? html`<ol class="entries ranked">${items.map(entry)}</ol>`
        : html`<p>This user has already met every item.</p>`
    }
    <div class="row">
      <a class="button primary" href=${link("playground", { user })}>Open the playground</a>
      <a class="button" href=${link("overview")}>See how accurate they are</a>
    </div>`;
}

export function FirstRecommendations() {
  const { models, edition } = useService();
  const isTrained = models.some((model) => model.name === "ranking" && model.version);
  const user = useQuery(get("/search/users", { limit: 1 }), edition).data?.[0]?.user;
  const call = get("/topn", { user, n: 5 });
  const list = useQuery(isTrained && user ? call : null, edition);
  return html`<${Card} title="First recommendations" calls=${[call]}>
    <${OpenJobs} where=${(job) => job.kind === "train"} />
    ${
      isTrained
        ? html`<${Loaded} query=${list}>
          ${({ items }) => html`<${FirstList} user=${user} items=${items} />`}
        <//>`
        : html`<${Untrained} />`
    }
  <//>`;
}
