// One item: what it is, what the user makes of it, and what is like it.

import { Card } from "../../components/card.js";
import { Empty, Loaded } from "../../components/states.js";
import { get } from "../../lib/api.js";
import { counted, score, titleOf } from "../../lib/format.js";
import { useQuery } from "../../lib/query.js";
import { useService } from "../../lib/service.js";
import { html, useState } from "../../lib/vendor.js";
import { Entries } from "./entries.js";
import { Feedback } from "./feedback.js";

const aside = (entry) => html`<span class="muted numeric">${score(entry.score)}</span>`;

export function Item({ user, item, model, revision, onWrite, linkTo }) {
  const { edition } = useService();
  const [written, setWritten] = useState();
  const found = useQuery(get("/search/items", { q: item, limit: 1 }), revision);
  const similarCall = get("/similar", { item, model, n: 5 });
  const similar = useQuery(similarCall, edition);
  const known = found.data?.find((entry) => entry.item === item);

  function wrote(call, answer) {
    setWritten(call);
    onWrite(answer.revision);
  }

  const body = () =>
    known
      ? html`<${Feedback} user=${user} item=${item} revision=${revision} onWrite=${wrote} />
          <h3>Similar items</h3>
          <${Loaded} query=${similar}>
            ${({ items }) => html`<${Entries} entries=${items} aside=${aside} linkTo=${linkTo} />`}
          <//>`
      : html`<${Empty} title="There is no such item" />`;
  const note =
    known && [`Item ${item}`, counted(known.rows, "row"), ...known.categories].join(" · ");
  const calls = [similarCall, written].filter(Boolean);
  return html`<${Card} title=${titleOf(known ?? { item })} note=${note} calls=${calls}>
    <${Loaded} query=${found}>${body}<//>
  <//>`;
}
