// What each step in accuracy costs in training time.

import { Card } from "../../components/card.js";
import { Chart } from "../../components/chart.js";
import { duration } from "../../lib/format.js";
import { METRICS, direction } from "../../lib/metrics.js";
import { html } from "../../lib/vendor.js";

export function Tradeoff({ board, metric, calls }) {
  const entries = board.entries
    .filter((entry) => metric in entry.metrics)
    .sort((a, b) => a.fit_seconds - b.fit_seconds);
  if (entries.length < 2) return null;
  const { label } = METRICS[metric];
  const values = entries.map((entry) => entry.fit_seconds);
  const decade = (round, seconds) => 10 ** round(Math.log10(seconds));
  const range = [decade(Math.floor, values[0] / 1.1), decade(Math.ceil, values.at(-1) * 1.1)];
  const x = { label: "Training time", values, range, log: true, format: duration };
  const series = [{ label, look: "dots", values: entries.map((entry) => entry.metrics[metric]) }];
  const note = `Further left is quicker to train; ${direction(metric)}.`;
  return html`<${Card} title="Accuracy against training time" note=${note} calls=${calls}>
    <${Chart} summary="The leaderboard's ${label} against its training times" height=${280}
      x=${x} y=${{ label }} series=${series} names=${entries.map((entry) => entry.name)} />
  <//>`;
}
