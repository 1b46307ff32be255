// From a file, or from the demo, to the first recommendations.

import { Card } from "../../components/card.js";
import { Heading } from "../../components/shell.js";
import { Problem } from "../../components/states.js";
import { post } from "../../lib/api.js";
import { hasFeedback, useChange, useService } from "../../lib/service.js";
import { html, useState } from "../../lib/vendor.js";
import { DropZone } from "./drop-zone.js";
import { FirstRecommendations } from "./first-recommendations.js";
import { Importer } from "./importer.js";

const LOAD_DEMO = post("/demo");

function Demo() {
  const change = useChange();
  return html`<${Card} title="No file at hand?" calls=${[LOAD_DEMO]}>
    <p class="muted">
      The demo has made-up films and ratings. They are stored like any other data, so try it on a
      service that you will throw away.
    </p>
    <${Problem} error=${change.error} />
    <div class="row">
      <button onClick=${() => change.send(LOAD_DEMO)} aria-busy=${change.busy}>
        Load the demo
      </button>
    </div>
  <//>`;
}

export function Start() {
  const { stats } = useService();
  const [chosen, setChosen] = useState();
  const choose = (file) => setChosen({ file, key: Symbol() });
  const isBlank = stats.users + stats.items === 0;
  return html`<${Heading} title=${hasFeedback(stats) ? "Add data" : "Start with your data"}
      lead="Ratings, events such as views and purchases, or a catalogue with titles." />
    ${
      chosen
        ? html`<${Importer} key=${chosen.key} file=${chosen.file} onClose=${() => setChosen()} />`
        : html`<div class=${isBlank ? "columns wide-first" : undefined}>
          <${DropZone} onFile=${choose} />
          ${isBlank && html`<${Demo} />`}
        </div>`
    }
    ${hasFeedback(stats) && html`<${FirstRecommendations} />`}`;
}
