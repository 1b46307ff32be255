// A list of items, each of which opens its close-up.

import { titleOf } from "../../lib/format.js";
import { html } from "../../lib/vendor.js";

/** `aside` gives what stands after an entry's title. `item` is the one that is open. */
export function Entries({ entries, aside, ranked, item, linkTo }) {
  const row = (entry, place) =>
    html`<li>
      <a href=${linkTo(entry.item)} aria-current=${entry.item === item}>
        <span class="name" title=${titleOf(entry)}>${titleOf(entry)}</span>
        ${aside(entry, place)}
      </a>
    </li>`;
  return html`<ol class="entries ${ranked ? "ranked" : ""}">${entries.map(row)}</ol>`;
}
