// uPlot as a component, which follows the width of its place and the colour scheme.

import { compact, date, decimal } from "../lib/format.js";
import { html, uPlot, useEffect, useRef, useState } from "../lib/vendor.js";
import { drawNames } from "./point-names.js";

const DARK = matchMedia("(prefers-color-scheme: dark)");
const COLOURS = 6;
const FONT_PIXELS = 12;
const DAY = 86_400;
// By the seconds between two ticks.
const DATE_STYLES = [
  [360 * DAY, { year: "numeric" }],
  [28 * DAY, { year: "numeric", month: "short" }],
  [DAY, { month: "short", day: "numeric" }],
  [0, { timeStyle: "short" }],
];

const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);
const tick = (value) => (Math.abs(value) >= 1000 ? compact(value) : decimal(value));
const font = (scale = 1) => `${FONT_PIXELS * scale}px ${themed("--sans")}`;

const LOOKS = {
  line: (colour) => ({ width: 2, spanGaps: true, points: { fill: colour } }),
  dashed: () => ({ width: 1.5, dash: [6, 5], spanGaps: true, points: { show: false } }),
  area: (colour) => ({ width: 2, fill: `${colour}26`, points: { show: false } }),
  bars: (colour) => ({
    width: 0,
    fill: colour,
    paths: uPlot.paths.bars({ size: [0.8, 56] }),
    points: { show: false },
  }),
  dots: (colour) => ({ paths: () => null, points: { show: true, size: 9, fill: colour } }),
};

function dateTicks(_plot, instants, _axis, _space, step) {
  const [, style] = DATE_STYLES.find(([least]) => step >= least);
  return instants.map((seconds) => date(1000 * seconds, style));
}

function axis({ label, time, log, whole, ticks, format = tick }) {
  const line = { stroke: themed("--line"), width: 1 };
  const shown = (value) => value != null && (!whole || Number.isInteger(value));
  const isDecade = (value) => Math.abs(Math.log10(value) % 1) < 1e-9;
  return {
    label,
    font: font(),
    labelFont: font(),
    labelSize: 20,
    stroke: themed("--muted"),
    grid: { ...line, filter: (_, all) => all.map((at) => (!log || isDecade(at) ? at : null)) },
    ticks: { show: false },
    ...(ticks && { splits: () => ticks }),
    values: (_, all) => all.map((value) => (shown(value) ? format(value) : "")),
    ...(time && { values: dateTicks, space: 72 }),
  };
}

function scale({ time = false, log, range, fromZero }) {
  const upFromZero = (_, _least, most) => [0, 1.05 * most || 1];
  const chosen = range ? () => range : fromZero && upFromZero;
  return { time, ...(log && { distr: 3 }), ...(chosen && { range: chosen }) };
}

function optionsFor({ x, y = {}, series, names }) {
  const reading = (format) => (_plot, value, _series, place) =>
    value == null ? "–" : format(value, place);
  const readY = (value, place) => (names ? `${decimal(value)} (${names[place]})` : decimal(value));
  const pen = { font: font(devicePixelRatio), fillStyle: themed("--text") };
  const lines = series.map(({ label, look = "line" }, place) => {
    const stroke = themed(look === "dashed" ? "--muted" : `--series-${(place % COLOURS) + 1}`);
    return { label, stroke, value: reading(readY), ...LOOKS[look](stroke) };
  });
  return {
    tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), "Etc/UTC"),
    cursor: { y: false, drag: { x: false } },
    padding: [10, 14, 0, 0],
    scales: { x: scale(x), y: scale(y) },
    axes: [{ ...axis(x), label: undefined, size: 28, grid: { show: false } }, axis(y)],
    series: [{ label: x.label, value: reading(x.format ?? decimal) }, ...lines],
    hooks: { draw: names ? [(plot) => drawNames(plot, names, pen)] : [] },
  };
}

/**
 * `x` is `{values, label}` with `values` rising, and each of `series` is `{values, label, look?}`.
 * `x` and `y` may have `log`, `range`, `ticks`, `whole` and `fromZero`, and `x` also
 * `time` and `format`.
 * `names` label the points of the first series. `summary` says in words what the chart shows.
 */
export function Chart({ summary, height = 220, ...chart }) {
  const place = useRef();
  const [dark, setDark] = useState(DARK.matches);
  useEffect(() => {
    const follow = () => setDark(DARK.matches);
    DARK.addEventListener("change", follow);
    return () => DARK.removeEventListener("change", follow);
  }, []);
  useEffect(() => {
    const element = place.current;
    const size = () => ({ width: element.clientWidth, height });
    const data = [chart.x, ...chart.series].map((column) => column.values);
    const plot = new uPlot({ ...optionsFor(chart), ...size() }, data, element);
    const observer = new ResizeObserver(() => plot.setSize(size()));
    observer.observe(element);
    return () => {
      observer.disconnect();
      plot.destroy();
    };
  }, [JSON.stringify(chart), dark]);
  return html`<div class="chart" ref=${place} role="img" aria-label=${summary}></div>`;
}

/** Room for half a step on either side of evenly spaced values. */
export function padded(values) {
  const step = values.length > 1 ? (values.at(-1) - values[0]) / (values.length - 1) : 1;
  return [values[0] - 0.6 * step, values.at(-1) + 0.6 * step];
}
