// One user's history beside two models' lists, and one item under the magnifying glass.

import { Search } from "../../components/search.js";
import { Heading } from "../../components/shell.js";
import { Empty, Loaded } from "../../components/states.js";
import { get } from "../../lib/api.js";
import { useQuery } from "../../lib/query.js";
import { link, redirect, visit } from "../../lib/route.js";
import { useService } from "../../lib/service.js";
import { html, useEffect, useRef, useState } from "../../lib/vendor.js";
import { Explanation } from "./explanation.js";
import { History } from "./history.js";
import { Item } from "./item.js";
import { Recommendations } from "./recommendations.js";

/** `[side, name]` for up to two models. `ranking` answers even before it has trained. */
function sidesFor(names, params) {
  const left = names.includes(params.left) ? params.left : "ranking";
  const right = names.includes(params.right) ? params.right : names.find((name) => name !== left);
  return Object.entries(right ? { left, right } : { left });
}

function Bench({ params }) {
  const { models } = useService();
  const { user, item } = params;
  // Of the last write, so that any API process answers with it in mind.
  const [revision, setRevision] = useState();
  const closeUp = useRef();
  useEffect(() => closeUp.current?.scrollIntoView({ block: "nearest" }), [item]);

  const names = models.filter((m) => m.version || m.name === "ranking").map(({ name }) => name);
  const sides = sidesFor(names, params);
  const shared = {
    user,
    item,
    revision,
    linkTo: (id) => link("playground", { ...params, item: id }),
  };
  const list = ([side, model]) =>
    html`<${Recommendations} key=${side} model=${model} models=${names} ...${shared}
      onModel=${(name) => visit("playground", { ...params, [side]: name })} />`;
  const explanation = ([side, model]) =>
    html`<${Explanation} key="${side} ${model} ${item}" model=${model} ...${shared} />`;

  return html`<div class="columns"><${History} ...${shared} />${sides.map(list)}</div>
    ${
      item
        ? html`<div class="columns" ref=${closeUp}>
          <${Item} key=${item} model=${sides[0][1]} onWrite=${setRevision} ...${shared} />
          ${sides.map(explanation)}
        </div>`
        : html`<${Empty} title="Choose an item to see why it is listed or not, and to rate it" />`
    }`;
}

function MostActiveUser({ params }) {
  const users = useQuery(get("/search/users", { limit: 1 }));
  const user = users.data?.[0]?.user;
  useEffect(() => {
    if (user) redirect("playground", { ...params, user });
  });
  return html`<${Loaded} query=${users}>${() => null}<//>`;
}

export function Playground({ params }) {
  const choose = (name) => (id) => visit("playground", { ...params, [name]: id });
  return html`<${Heading} title="Playground" lead="What a user is recommended, and why.">
      <div class="row searches">
        <${Search} kind="user" label="Find a user" placeholder="Id" onPick=${choose("user")} />
        <${Search} kind="item" label="Find an item" placeholder="Why not…? Title or id"
          onPick=${choose("item")} />
      </div>
    <//>
    ${
      params.user
        ? html`<${Bench} key=${params.user} params=${params} />`
        : html`<${MostActiveUser} params=${params} />`
    }`;
}
