// "Why this?" and "why not that?": an item's score, split over the user's own items.

import { Card } from "../../components/card.js";
import { Loaded } from "../../components/states.js";
import { get } from "../../lib/api.js";
import { count, score, signed, titleOf } from "../../lib/format.js";
import { useQuery } from "../../lib/query.js";
import { useService } from "../../lib/service.js";
import { html } from "../../lib/vendor.js";

const LIST_LENGTH = 10;
const SHOWN_CONTRIBUTIONS = 7;
const EXCLUSIONS = {
  unknown: "there is no such item",
  unavailable: "it is marked as unavailable",
  dismissed: "the user dismissed it",
  seen: "the user has had it already",
  min_support: "it has too little feedback to be ranked",
};

function standing({ model, rank, excluded }) {
  if (!rank) return `Left out by “${model}”: ${EXCLUSIONS[excluded] ?? excluded}.`;
  return `Ranked #${count(rank)} by “${model}”${rank > LIST_LENGTH ? ", below the top 10" : ""}.`;
}

function Bars({ contributions, linkTo }) {
  const sizes = contributions.map((part) => part.contribution);
  const [least, most] = [Math.min(0, ...sizes), Math.max(0, ...sizes)];
  const share = (size) => `${(100 * size) / (most - least)}%`;
  return contributions.map((part) => {
    const size = part.contribution;
    const style = { marginLeft: share(Math.min(size, 0) - least), width: share(Math.abs(size)) };
    return html`<li>
      <a class="name" href=${linkTo(part.item)} title=${titleOf(part)}>${titleOf(part)}</a>
      <span class="numeric">${signed(size)}</span>
      <span class="track"><span class=${size < 0 ? "against" : "for"} style=${style}></span></span>
    </li>`;
  });
}

function Sum({ explanation: { base, contributions, rest, source, ...answer }, linkTo }) {
  const line = (name, value, kind) =>
    html`<li class=${kind}><span>${name}</span><span class="numeric">${value}</span></li>`;
  const isMaterial = (part) => Math.abs(part) > 1e-6 * Math.abs(answer.score);
  const absence =
    source === "fallback"
      ? "The model does not know this user or this item, so the score is the same for everyone."
      : "This score does not split over the user's own items.";
  return html`${!contributions.length && html`<p class="muted">${absence}</p>`}
    <ul class="bars" aria-label="The parts of the score">
      ${isMaterial(base) && line("Starting point", score(base), "muted")}
      <${Bars} contributions=${contributions} linkTo=${linkTo} />
      ${isMaterial(rest) && line("Everything else", signed(rest), "muted")}
      ${line("Score", score(answer.score), "total")}
    </ul>`;
}

export function Explanation({ user, item, model, revision, linkTo }) {
  const call = get("/explain", { user, item, model, n: SHOWN_CONTRIBUTIONS, revision });
  const query = useQuery(call, useService().edition);
  const { data } = query;
  const isListed = !data || (data.rank && data.rank <= LIST_LENGTH);
  const title = isListed ? "Why this?" : "Why not this?";
  return html`<${Card} title=${title} note=${data && standing(data)} calls=${[call]}>
    <${Loaded} query=${query}>${() => html`<${Sum} explanation=${data} linkTo=${linkTo} />`}<//>
  <//>`;
}
