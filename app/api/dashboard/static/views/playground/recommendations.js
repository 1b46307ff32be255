// One model's list for a user, marking what has moved since it last changed.

import { Card } from "../../components/card.js";
import { Picker } from "../../components/form.js";
import { Empty, Loaded } from "../../components/states.js";
import { get } from "../../lib/api.js";
import { score } from "../../lib/format.js";
import { useQuery } from "../../lib/query.js";
import { useService } from "../../lib/service.js";
import { html, useRef } from "../../lib/vendor.js";
import { Entries } from "./entries.js";

const SOURCES = {
  model: "as trained",
  fresh: "with newer history folded in",
  fallback: "the same for everyone it does not know",
};

/** The ids as they stood before the list last changed. */
function useEarlierOrder(items) {
  const orders = useRef({});
  const ids = items.map(({ item }) => item);
  if (JSON.stringify(ids) !== JSON.stringify(orders.current.now)) {
    orders.current = { earlier: orders.current.now, now: ids };
  }
  return orders.current.earlier;
}

function Move({ from, to }) {
  if (from === to) return null;
  if (from < 0) return html`<span class="badge good">new</span>`;
  return html`<small class=${from > to ? "gain" : ""}>
    ${`${from > to ? "▲" : "▼"} ${Math.abs(from - to)}`}
  </small>`;
}

function List({ items, ...links }) {
  const earlier = useEarlierOrder(items);
  if (!items.length) return html`<${Empty} title="No item is left to recommend" />`;
  const aside = (entry, place) =>
    html`${earlier && html`<${Move} from=${earlier.indexOf(entry.item)} to=${place} />`}
      ${entry.filler && html`<span class="badge" title="Too little feedback to rank">filler</span>`}
      <span class="muted numeric">${score(entry.score)}</span><span class="cue">Why?</span>`;
  return html`<${Entries} ranked entries=${items} aside=${aside} ...${links} />`;
}

export function Recommendations({ user, model, models, onModel, revision, item, linkTo }) {
  const call = get("/topn", { user, model, revision });
  const query = useQuery(call, useService().edition);
  const { version, source } = query.data ?? {};
  const note =
    source && `${version ? `Version ${version}` : "Not trained yet"}, ${SOURCES[source]}`;
  const tools = html`<${Picker} label="Model" options=${models} value=${model}
    onPick=${onModel} />`;
  return html`<${Card} title="Top 10" note=${note} tools=${tools} calls=${[call]}>
    <${Loaded} query=${query}>
      ${(list) => html`<${List} key=${list.model} items=${list.items} item=${item}
        linkTo=${linkTo} />`}
    <//>
  <//>`;
}
