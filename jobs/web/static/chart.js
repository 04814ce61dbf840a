// Draws line and bar charts as SVG.
import { fill, h, svg } from "./dom.js";

const HEIGHT = 130;
const [LEFT, TOP, BOTTOM] = [46, 6, 20];

/** Three or four round values that enclose these. */
function ticksOf(values, { share, fromZero }) {
  const least = fromZero ? 0 : Math.min(...values);
  const most = Math.max(...values);
  const rough = Math.max((most - least) / 3, share ? 0.01 : 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const last = Math.max(Math.ceil(most / step - 1e-9), 1);
  const first = Math.min(Math.floor(least / step), last - 1);
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
}

/**
 * A chart with one slot for each item. `series` maps a label to a function of an item; `tick` and `caption` name an
 * item on the axis and under the chart. Returns the figure and its `update(items)`.
 */
export function chart({ title, note, series, format, tick: nameOf, caption, bars = false, share = false, fromZero = true }) {
  const [reading, plot] = [h("div.row.fine"), svg("svg", { role: "img", "aria-label": title })];
  const figure = h("figure.card.chart", h("h2", title), h("div.fine", note), plot, reading);
  let items = [];
  let pointed = null;

  function draw() {
    const lines = Object.entries(series)
      .map(([label, of], order) => ({ label, order, values: items.map(of) }))
      .filter((line) => line.values.some((value) => value !== null));
    const width = plot.clientWidth;
    if (!lines.length || !width) return fill(plot);
    const ticks = ticksOf(lines.flatMap((line) => line.values).filter((value) => value !== null), { share, fromZero });
    const slot = (width - LEFT) / items.length;
    const x = (index) => LEFT + slot * (index + 0.5);
    const y = (value) => TOP + ((HEIGHT - TOP - BOTTOM) * (ticks.at(-1) - value)) / (ticks.at(-1) - ticks[0]);
    const now = Math.max(0, Math.min(items.length - 1, Math.floor(((pointed ?? width) - LEFT) / slot)));
    const marks = ({ order, values }) => {
      const points = values.flatMap((value, index) => (value === null ? [] : [[x(index), y(value)]]));
      const size = Math.min(slot * 0.7, 18);
      const bar = ([left, top]) => ({ x: left - size / 2, y: top, width: size, height: y(0) - top });
      if (bars) return points.map((point) => svg(`rect.series-${order}`, bar(point)));
      const dot = values[now] !== null && svg(`circle.series-${order}`, { cx: x(now), cy: y(values[now]), r: 3.5 });
      return [svg(`path.series-${order}`, { d: `M${points.join("L")}` }), dot];
    };
    const anchor = (index) => (slot > 80 ? "middle" : ({ 0: "start", [items.length - 1]: "end" }[index] ?? "middle"));
    const label = (index) => svg("text", { x: x(index), y: HEIGHT - 3, "text-anchor": anchor(index) }, nameOf(items[index]));
    fill(
      plot,
      ticks.map((tick) => [
        svg("line", { x1: LEFT, x2: width, y1: y(tick), y2: y(tick) }),
        svg("text", { x: LEFT - 6, y: y(tick) + 4, "text-anchor": "end" }, format(tick)),
      ]),
      [...new Set([0, (items.length - 1) >> 1, items.length - 1])].map(label),
      pointed !== null && svg("line", { x1: x(now), x2: x(now), y1: TOP, y2: HEIGHT - BOTTOM }),
      lines.map(marks),
    );
    const read = ({ label, order, values }) =>
      h(`b.series-${order}`, values[now] === null ? `${label}: no figure` : `${label} ${format(values[now])}`);
    fill(reading, h("span", `${caption(items[now])}:`), lines.map(read));
  }

  const point = (where) => {
    pointed = where;
    draw();
  };
  plot.addEventListener("pointermove", (event) => point(event.clientX - plot.getBoundingClientRect().left));
  plot.addEventListener("pointerleave", () => point(null));
  new ResizeObserver(draw).observe(plot);
  const update = (latest) => {
    items = latest;
    draw();
  };
  return { figure, update };
}
