// The entries in order, each with its gap to the leader and how sure that gap is.

import { Card } from "../../components/card.js";
import { Picker } from "../../components/form.js";
import { Table } from "../../components/table.js";
import { ago, bytes, counted, duration, signed } from "../../lib/format.js";
import { METRICS, describeMetric, metricValue } from "../../lib/metrics.js";
import { html } from "../../lib/vendor.js";

const INTERVAL_NOTE =
  "A bar is the 95% interval of the gap. Where it reaches the line, the gap may be luck.";

/** `place` turns a gap into a position from 0 to 100. */
function ErrorBar({ gap: { value, low, high }, place }) {
  const [from, to] = [place(low ?? value), place(high ?? value)].sort((a, b) => a - b);
  const label = low === null ? "No interval" : `From ${signed(low)} to ${signed(high)}`;
  return html`<div class="error-bar" role="img" aria-label=${label} title=${label}>
    <span class="zero" style=${{ left: `${place(0)}%` }}></span>
    <span class="interval" style=${{ left: `${from}%`, width: `${to - from}%` }}></span>
    <span class="estimate" style=${{ left: `${place(value)}%` }}></span>
  </div>`;
}

function gapColumns(entries, metric, leader) {
  const gapOf = (entry) => entry.gaps[metric];
  if (!entries.every(gapOf)) return [];
  // Whichever way the metric runs, worse is to the right.
  const behind = (gap) => (METRICS[metric].lower ? gap : -gap);
  const ends = entries.map(gapOf).flatMap(({ value, low, high }) => [value, low ?? 0, high ?? 0]);
  const [least, most] = [Math.min, Math.max].map((end) => end(...ends.map(behind)));
  const place = (gap) => (100 * (behind(gap) - least)) / (most - least || 1);

  function verdict(entry) {
    const { value, low, high } = gapOf(entry);
    if (entry.name === leader) return html`<span class="gain">Best</span>`;
    const isClear = low !== null && (low > 0 || high < 0);
    return `${signed(value)}, ${isClear ? "clearly behind" : "too close to call"}`;
  }

  const bar = (entry) => html`<${ErrorBar} gap=${gapOf(entry)} place=${place} />`;
  return [
    { title: "Gap to the leader", cell: bar },
    { title: "Verdict", cell: verdict },
  ];
}

export function Leaderboard({ board, metric, onMetric, finished, calls }) {
  const { label, lower } = METRICS[metric];
  const entries = board.entries
    .filter((entry) => metric in entry.metrics)
    .sort((a, b) => (a.metrics[metric] - b.metrics[metric]) * (lower ? 1 : -1));
  const gaps = gapColumns(entries, metric, board.leaders[metric]);
  const name = (entry) =>
    html`<strong>${entry.name}</strong>
      ${entry.algorithm !== entry.name && html`<small>${` ${entry.algorithm}`}</small>`}`;
  const columns = [
    { title: "Model", cell: name },
    { title: label, numeric: true, cell: (entry) => metricValue(entry.metrics[metric]) },
    ...gaps,
    { title: "Fit", numeric: true, cell: (entry) => duration(entry.fit_seconds) },
    { title: "Size", numeric: true, cell: (entry) => bytes(entry.snapshot_bytes) },
  ];
  const table = html`<${Table} label="Leaderboard" columns=${columns} rows=${entries} />
    ${gaps.length > 0 && html`<small>${INTERVAL_NOTE}</small>`}`;
  const absence = ({ name, error, metrics }) =>
    !(metric in metrics) &&
    html`<p class="notice ${error ? "bad" : ""}">
      ${`${name}: ${error ?? `It has no ${label}.`}`}
    </p>`;

  const options = Object.keys(board.leaders).map((one) => [one, METRICS[one].label]);
  const tools = html`<${Picker} label="Metric" options=${options} value=${metric}
    onPick=${onMetric} />`;
  const tested = `Tested ${ago(finished)} on ${counted(board.rows, "row")} (${board.split.method}).`;
  return html`<${Card} title="Leaderboard" note="${describeMetric(metric)} ${tested}"
    tools=${options.length > 0 && tools} calls=${calls}>
    ${entries.length > 0 && table}
    ${board.entries.map(absence)}
  <//>`;
}
