// Writes names beside a chart's points, where they cover no point and no other name.

const GAP = 7;
const DOT = 8;
const LINE = 13;

const overlap = (a, b) =>
  a.left < b.left + b.width &&
  b.left < a.left + a.width &&
  a.top < b.top + b.height &&
  b.top < a.top + a.height;

/** Right, left, above and below. */
function placesAround({ x, y }, width, height, gap) {
  return [
    [x + gap, y - height / 2],
    [x - gap - width, y - height / 2],
    [x - width / 2, y - gap - height],
    [x - width / 2, y + gap],
  ].map(([left, top]) => ({ left, top, width, height }));
}

/** A name that finds no room is left out; the legend still gives it under the pointer. */
export function drawNames(plot, names, pen) {
  const { ctx, bbox, data } = plot;
  const [gap, dot, line] = [GAP, DOT, LINE].map((size) => size * devicePixelRatio);
  const points = names.map((_, place) => ({
    x: plot.valToPos(data[0][place], "x", true),
    y: plot.valToPos(data[1][place], "y", true),
  }));
  const taken = points.map(({ x, y }) => ({
    left: x - dot / 2,
    top: y - dot / 2,
    width: dot,
    height: dot,
  }));
  const isFree = (box) =>
    box.left >= bbox.left &&
    box.left + box.width <= bbox.left + bbox.width &&
    !taken.some((other) => overlap(box, other));

  ctx.save();
  Object.assign(ctx, pen, { textAlign: "left", textBaseline: "middle" });
  names.forEach((name, place) => {
    const box = placesAround(points[place], ctx.measureText(name).width, line, gap).find(isFree);
    if (!box) return;
    taken.push(box);
    ctx.fillText(name, box.left, box.top + line / 2);
  });
  ctx.restore();
}
