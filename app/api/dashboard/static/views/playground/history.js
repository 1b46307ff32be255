// What a user has rated and done.

import { Card } from "../../components/card.js";
import { Picker } from "../../components/form.js";
import { Empty, Loaded } from "../../components/states.js";
import { get } from "../../lib/api.js";
import { counted, date, decimal } from "../../lib/format.js";
import { useQuery } from "../../lib/query.js";
import { useService } from "../../lib/service.js";
import { html, useState } from "../../lib/vendor.js";
import { Entries } from "./entries.js";

const ORDERS = Object.entries({ latest: "Latest", highest: "Highest" });
const MONTH = { year: "numeric", month: "short" };
const PAGE_ROWS = 50;

function aside({ rating, type, value, timestamp }) {
  const event = value === 1 ? type : `${type} × ${decimal(value)}`;
  return html`${timestamp && html`<small>${date(timestamp, MONTH)}</small>`}
    <span class="badge">${type ? event : `★ ${decimal(rating)}`}</span>`;
}

export function History({ user, revision, item, linkTo }) {
  const [order, setOrder] = useState("latest");
  const [limit, setLimit] = useState(PAGE_ROWS);
  const call = get("/users/history", { user, order, limit });
  const history = useQuery(call, [revision, useService().edition]);

  function list({ rows, total }) {
    if (!total) return html`<${Empty} title="Nothing yet. Choose an item and rate it" />`;
    const more = () => setLimit(limit + PAGE_ROWS);
    return html`<div class="history">
      <${Entries} entries=${rows} aside=${aside} item=${item} linkTo=${linkTo} />
      ${rows.length < total && html`<button class="quiet" onClick=${more}>Show more</button>`}
    </div>`;
  }

  const tools = html`<${Picker} label="Order" options=${ORDERS} value=${order}
    onPick=${setOrder} />`;
  const note = history.data && `${counted(history.data.total, "row")} of history`;
  return html`<${Card} title="User ${user}" note=${note} tools=${tools} calls=${[call]}>
    <${Loaded} query=${history}>${list}<//>
  <//>`;
}
