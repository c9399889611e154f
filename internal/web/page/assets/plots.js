// The plots of the last minutes.

import { read } from "./api.js";
import { $, fill, sync } from "./dom.js";
import { count } from "./format.js";

const longestSpan = 300; // seconds
const shortestSpan = 60;
const height = 110;

const keyOf = ({ venue = "", strategy = "", limit = "" }) => JSON.stringify([venue, strategy, limit]);

let points = new Map(); // [milliseconds, value] pairs, by key
let oldest = Infinity;
let latest = 0;

// refreshHistory fetches the points that the page does not have yet.
export async function refreshHistory(now) {
  const clockWasSetBack = latest > now + 5000; // history is read after the status, so it may be a little newer
  if (clockWasSetBack) {
    points = new Map();
    latest = 0;
  }
  const all = await read("history", { after: latest });
  oldest = now;
  points = new Map(all.map((series) => {
    const kept = [...(points.get(keyOf(series)) ?? []), ...series.points].slice(-longestSpan);
    oldest = Math.min(oldest, kept[0]?.[0] ?? now);
    latest = Math.max(latest, kept.at(-1)?.[0] ?? 0);
    return [keyOf(series), kept];
  }));
}

// limitPlot describes the plot of a limit, whose owner is {venue} or {strategy}.
export function limitPlot(owner, limit) {
  const { used, max, reserve, full } = limit;
  const use = `${count(used)} of ${count(max)}${reserve ? `, ${count(reserve)} in reserve` : ""}`;
  return {
    key: keyOf({ ...owner, limit: limit.name }),
    title: `Limit ${limit.name}`,
    value: full ? [`Full: ${use}`, "warn"] : [use, ""],
    fullest: limit.key && `fullest: ${limit.key}`,
    used,
    max,
    forOrders: reserve ? max - reserve : null,
    colour: "--use",
  };
}

export function queuePlot(venue, queued) {
  return { key: keyOf({ venue }), title: "Waiting", value: [count(queued), queued ? "warn" : ""], used: queued, colour: "--queue" };
}

export function showPlots(parent, plots, now) {
  sync(parent, "plot", plots, (plot) => plot.key, (figure, plot) => {
    fill(figure, { title: plot.title, value: plot.value, fullest: plot.fullest });
    figure.chart ??= newChart($(".canvas", figure), plot.colour);
    draw(figure.chart, plot, now);
  });
}

function draw(chart, plot, now) {
  const span = Math.min(Math.max((now - oldest) / 1000, shortestSpan), longestSpan);
  const start = now - 1000 * span;
  const past = (points.get(plot.key) ?? []).filter(([time]) => start < time && time < now);
  const series = [[start, null], ...past, [now, plot.used]]; // so that the limit's line spans the plot
  const values = series.map(([, value]) => value);
  const level = (slots) => values.map(() => slots ?? null);
  chart.batch(() => {
    chart.setData([series.map(([time]) => (time - now) / 1000), values, level(plot.max), level(plot.forOrders)], false);
    chart.setScale("x", { min: -span, max: 0 });
    chart.setScale("y", { min: 0, max: 1.1 * Math.max(plot.max ?? 5, ...values) });
  });
}

const compact = new Intl.NumberFormat("en-US", { notation: "compact" });

function newChart(parent, colour) {
  // A colour is looked up at each drawing, since the theme can change.
  const theme = (name, alpha = "") => () => getComputedStyle(document.body).getPropertyValue(name) + alpha;
  const axis = { stroke: theme("--muted"), font: "11px system-ui", ticks: { show: false }, grid: { stroke: theme("--line"), width: 1 } };
  const ago = (seconds) => (seconds === 0 ? "now" : seconds % 60 ? `${seconds} s` : `${seconds / 60} min`);
  const chart = new uPlot({
    width: 0,
    height,
    padding: [6, 14, 0, 18],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { time: false, auto: false }, y: { auto: false } },
    axes: [
      { ...axis, size: 22, incrs: [15, 30, 60, 120], values: (_, ticks) => ticks.map(ago) },
      {
        ...axis,
        size: 28,
        space: 18,
        incrs: Array.from({ length: 30 }, (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3)),
        values: (_, ticks) => ticks.map(compact.format),
      },
    ],
    series: [
      {},
      { stroke: theme(colour), fill: theme(colour, "30"), width: 1.5, points: { show: false } },
      { stroke: theme("--bad"), dash: [4, 4], points: { show: false } },
      { stroke: theme("--warn"), dash: [2, 3], points: { show: false } },
    ],
  }, [[], [], [], []], parent);
  // It follows its figure at once, as when a phone is turned, and also while the gateway does not answer.
  new ResizeObserver(() => chart.setSize({ width: parent.clientWidth, height })).observe(parent);
  return chart;
}
