// The shape of the data.

import { Card } from "../../components/card.js";
import { Chart, padded } from "../../components/chart.js";
import { Empty } from "../../components/states.js";
import { count, counted, date, decimal, percent, words } from "../../lib/format.js";
import { useService } from "../../lib/service.js";
import { html } from "../../lib/vendor.js";

const DATE_STYLES = {
  hour: { dateStyle: "medium", timeStyle: "short" },
  month: { year: "numeric", month: "short" },
  year: { year: "numeric" },
};
const COUNTING = { fromZero: true, whole: true };
const MOST_TICKS = 11;
const HOUR = 3600;

export function Timeline({ timeline: { period, counts, undated }, calls }) {
  const when = (seconds) => date(1000 * seconds, DATE_STYLES[period]);
  const starts = counts.map(({ start }) => new Date(start) / 1000);
  const kinds = ["ratings", "events"].filter((kind) => counts.some((entry) => entry[kind]));
  // Bars of two kinds would hide each other.
  const look = kinds.length > 1 ? "line" : "bars";
  const series = kinds.map((kind) => ({
    label: words(kind),
    look,
    values: counts.map((entry) => entry[kind]),
  }));
  const range = starts.length > 1 ? padded(starts) : [starts[0] - 3 * HOUR, starts[0] + 3 * HOUR];
  const x = { label: words(period), values: starts, time: true, format: when, range };
  const span = counts.length ? `By ${period}, ${when(starts[0])} to ${when(starts.at(-1))}.` : "";
  const note = undated ? `${span} Left out: ${counted(undated, "row")} with no time.` : span;
  return html`<${Card} title="Ratings and events over time" note=${note} calls=${calls}>
    ${
      counts.length
        ? html`<${Chart} summary=${note} x=${x} y=${COUNTING} series=${series} />`
        : html`<${Empty} title="No row has a time" />`
    }
  <//>`;
}

export function Histogram({ bars, calls }) {
  const { like_threshold: threshold } = useService().stats;
  if (!bars.length) return null;
  const values = bars.map(({ low, high }) => (low + high) / 2);
  const ticks = values.length <= MOST_TICKS ? values : undefined;
  const x = { label: "Rating", values, ticks, range: padded(values) };
  const series = [{ label: "Ratings", look: "bars", values: bars.map((bar) => bar.ratings) }];
  const summary = bars.map((bar, at) => `${decimal(values[at])}: ${count(bar.ratings)}`).join("; ");
  const note = `A rating of ${decimal(threshold)} or more counts as a like.`;
  return html`<${Card} title="Ratings given" note=${note} calls=${calls}>
    <${Chart} summary=${summary} x=${x} y=${COUNTING} series=${series} />
  <//>`;
}

export function LongTail({ tail: { items, head, points }, calls }) {
  if (!items) return null;
  const values = points.map((point) => point.rank);
  const x = {
    label: "Item, by popularity",
    values,
    log: true,
    whole: true,
    format: count,
    range: [1, Math.max(items, 2)],
  };
  const series = [{ label: "Rows", look: "area", values: points.map((point) => point.rows) }];
  const share = `${count(head)} of ${counted(items, "item")} (${percent(head / items)})`;
  const note = `Half of all ratings and events go to ${share}.`;
  return html`<${Card} title="The long tail" note=${note} calls=${calls}>
    <${Chart} summary=${note} x=${x} y=${COUNTING} series=${series} />
  <//>`;
}
