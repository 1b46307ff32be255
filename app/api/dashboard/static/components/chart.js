// uPlot as a component, which follows the width of its place and the colour scheme.

import { compact, decimal } from "../lib/format.js";
import { html, uPlot, useEffect, useRef, useState } from "../lib/vendor.js";

const DARK = matchMedia("(prefers-color-scheme: dark)");
const COLOURS = 6;
const FONT_PIXELS = 12;

const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);
const tick = (value) => (Math.abs(value) >= 1000 ? compact(value) : decimal(value));
const font = (scale = 1) => `${FONT_PIXELS * scale}px ${themed("--sans")}`;

const LOOKS = {
  line: () => ({ width: 2, spanGaps: true }),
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
    ...(!time && { values: (_, all) => all.map((value) => (shown(value) ? format(value) : "")) }),
  };
}

function scale({ time = false, log, range, fromZero }) {
  const upFromZero = (_, _least, most) => [0, 1.05 * most || 1];
  const chosen = range ? () => range : fromZero && upFromZero;
  return { time, ...(log && { distr: 3 }), ...(chosen && { range: chosen }) };
}

/** Writes each point's name beside it, unless another name is already there. */
function drawNames(plot, names) {
  const { ctx, bbox, data } = plot;
  const [gap, height] = [8 * devicePixelRatio, (FONT_PIXELS + 1) * devicePixelRatio];
  const taken = [];
  ctx.save();
  Object.assign(ctx, { font: font(devicePixelRatio), fillStyle: themed("--text") });
  Object.assign(ctx, { textAlign: "left", textBaseline: "middle" });
  names.forEach((name, place) => {
    const [x, y] = [
      plot.valToPos(data[0][place], "x", true),
      plot.valToPos(data[1][place], "y", true),
    ];
    const { width } = ctx.measureText(name);
    const isFree = (left) =>
      left >= bbox.left &&
      left + width <= bbox.left + bbox.width &&
      !taken.some(
        (box) => Math.abs(box.y - y) < height && left < box.right && box.left < left + width,
      );
    const left = [x + gap, x - gap - width].find(isFree);
    if (left === undefined) return;
    taken.push({ y, left, right: left + width });
    ctx.fillText(name, left, y);
  });
  ctx.restore();
}

function optionsFor({ x, y = {}, series, names }) {
  const reading = (format) => (_, value) => (value == null ? "–" : format(value));
  const lines = series.map(({ label, look = "line" }, place) => {
    const stroke = themed(look === "dashed" ? "--muted" : `--series-${(place % COLOURS) + 1}`);
    return { label, stroke, value: reading(y.format ?? decimal), ...LOOKS[look](stroke) };
  });
  return {
    tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), "Etc/UTC"),
    cursor: { y: false, drag: { x: false } },
    padding: [10, 14, 0, 0],
    scales: { x: scale(x), y: scale(y) },
    axes: [
      { ...axis(x), label: undefined, size: x.time ? 44 : 28, grid: { show: false } },
      axis(y),
    ],
    series: [{ label: x.label, value: reading(x.format ?? decimal) }, ...lines],
    hooks: { draw: names ? [(plot) => drawNames(plot, names)] : [] },
  };
}

/**
 * `x` is `{values, label}` with `values` rising, and each of `series` is `{values, label, look?}`.
 * `x` and `y` may have `format`, `log`, `range`, `ticks`, `time`, `whole` and `fromZero`.
 * `summary` says in words what the chart shows.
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
