// The state of the data and of the models, at a glance.

import { Heading } from "../../components/shell.js";
import { Loaded } from "../../components/states.js";
import { Facts } from "../../components/table.js";
import { get } from "../../lib/api.js";
import { count } from "../../lib/format.js";
import { useQuery } from "../../lib/query.js";
import { useService } from "../../lib/service.js";
import { html } from "../../lib/vendor.js";
import { Attention } from "./attention.js";
import { Histogram, LongTail, Timeline } from "./charts.js";
import { LiveModels, useVersions } from "./live-models.js";

const INSIGHTS = get("/insights");
const COUNTS = { Users: "users", Items: "items", Ratings: "ratings", Events: "events" };

export function Overview() {
  const { stats, edition } = useService();
  const insights = useQuery(INSIGHTS, edition);
  const versions = useVersions();
  const counts = Object.entries(COUNTS).map(([label, name]) => [label, count(stats[name])]);
  return html`<${Heading} title="Overview"
    lead="What the service holds, and how well it predicts." />
    <${Facts} look="tiles" facts=${counts} />
    <${Attention} versions=${versions.data} />
    <${LiveModels} versions=${versions} />
    <${Loaded} query=${insights}>
      ${(data) => html`<${Timeline} timeline=${data.timeline} calls=${[INSIGHTS]} />
        <div class="columns">
          <${Histogram} bars=${data.histogram} calls=${[INSIGHTS]} />
          <${LongTail} tail=${data.long_tail} calls=${[INSIGHTS]} />
        </div>`}
    <//>`;
}
