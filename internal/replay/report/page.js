
// Draws the report's charts. They share one stretch of time and one pointer.
(() => {
  "use strict";

  const $ = (selector) => document.querySelector(selector);
  const { start, lengths, tracks, charts, closeUp, moments, tickSteps } = JSON.parse($("#drawing").textContent);
  const figures = [...document.querySelectorAll("figure:not(#close-up)")];

  const second = 1000;
  const day = 86400 * second;
  const firstDate = 3652 * day; // a recording without dates counts from midnight
  const narrowest = 20; // milliseconds
  const height = 170;
  const paperWidth = 680; // fits A4 and Letter
  const font = "12px system-ui, sans-serif";

  const edges = [start];
  for (const length of lengths) edges.push(edges.at(-1) + length);
  const whole = [start, edges.at(-1)];
  let view = whole;

  // Times are shown as the recording has them, never in the reader's own zone.
  const timeOfDay = (time) => new Date(time).toISOString().slice(11, 23);
  const dateOf = (time) => (time >= firstDate ? new Date(time).toISOString().slice(0, 10) : `day ${Math.floor(time / day) + 1}`);
  const spansDays = dateOf(whole[0]) !== dateOf(whole[1]);
  const clock = (time) => (spansDays ? `${dateOf(time)} ${timeOfDay(time)}` : timeOfDay(time));

  function tickLabel(time, step) {
    if (step >= day) return dateOf(time);
    const digits = timeOfDay(time).slice(0, step < second ? 12 : step < 60 * second ? 8 : 5);
    return spansDays ? `${digits}\n${dateOf(time)}` : digits;
  }

  const count = new Intl.NumberFormat("en-US").format;
  const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;
  const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 }).format;
  const wait = (ns) => (ns === 0 ? "0" : ns < 1e9 ? `${threeDigits(ns / 1e6)}ms` : `${threeDigits(ns / 1e9)}s`);
  const wholeSteps = Array.from({ length: 51 }, (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3));

  // stepAt returns the step that holds a time. The nearest edge may belong to the next one.
  function stepAt(plot, time) {
    const nearest = plot.valToIdx(time);
    return Math.max(0, edges[nearest] > time ? nearest - 1 : nearest);
  }

  function show(from, to) {
    const span = Math.min(Math.max(to - from, narrowest), whole[1] - whole[0]);
    const left = Math.min(Math.max(from, whole[0]), whole[1] - span);
    view = [left, left + span];
    for (const plot of plots) plot.setScale("x", { min: view[0], max: view[1] });
    $("#shown").textContent = `${clock(view[0])} to ${clock(view[1])}`;
  }

  // move shifts the view's two ends by shares of its length.
  function move(left, right) {
    const [from, to] = view;
    show(from + left * (to - from), to + right * (to - from));
  }

  function zoomToSelection(plot) {
    const { left, width } = plot.select;
    if (width === 0) return;
    plot.setSelect({ left: 0, width: 0 }, false);
    show(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
  }

  function shadeMoments(plot) {
    const { ctx, bbox } = plot;
    const ratio = uPlot.pxRatio;
    let labelled = -Infinity;
    ctx.save();
    ctx.font = `${12 * ratio}px system-ui, sans-serif`;
    ctx.textAlign = "center";
    ctx.textBaseline = "bottom";
    for (const { rank, moment } of moments) {
      const [from, to] = moment.map((time) => plot.valToPos(time, "x", true));
      const left = Math.max(from, bbox.left);
      const right = Math.min(to, bbox.left + bbox.width);
      if (left > right) continue;
      const middle = (left + right) / 2;
      const width = Math.max(right - left - 3 * ratio, 5 * ratio);
      ctx.fillStyle = width > 20 * ratio ? "#fff1d9" : "#ffe2ae";
      ctx.fillRect(middle - width / 2, bbox.top, width, bbox.height);
      labelled = Math.max(middle, labelled + 10 * ratio); // neighbours' ranks stand side by side
      ctx.fillStyle = "#8a4b00";
      ctx.fillText(rank, labelled, bbox.top - ratio);
    }
    ctx.restore();
  }

  function newPlot(chart, figure) {
    const format = chart.waits ? wait : count;
    const value = (_, v) => (v == null ? "" : format(v));
    const data = [edges];
    const series = [{ label: "at", value: (plot, v) => (v == null ? "…" : clock(plot.posToVal(plot.cursor.left, "x"))) }];
    for (const { name, track, colour, filled } of chart.lines) {
      data.push([...tracks[track], tracks[track].at(-1)]);
      series.push({
        label: name,
        value,
        stroke: colour,
        fill: filled ? colour : null,
        width: filled ? 1 : 1.5,
        paths: uPlot.paths.stepped({ align: 1 }),
        points: { show: false },
      });
    }
    if (chart.limit) {
      data.push(edges.map(() => chart.limit));
      series.push({ label: "limit", value, stroke: "#c62828", dash: [6, 4], width: 1.5, points: { show: false } });
    }
    const axis = { font, stroke: "#566171", ticks: { show: false }, grid: { stroke: "#e8ebef", width: 1 } };
    const least = chart.waits ? 1e6 : 4;
    const plot = new uPlot({
      width: figures[0].clientWidth,
      height,
      padding: [16, 30, 0, 0],
      series,
      scales: { x: { time: false }, y: { range: (_, low, high) => [0, 1.05 * Math.max(high, least)] } },
      axes: [
        {
          ...axis,
          size: spansDays ? 42 : 26,
          space: (_, index, from, to) => (spansDays || to - from < 15 * second ? 90 : 66),
          incrs: tickSteps,
          values: (_, ticks, index, space, step) => ticks.map((time) => tickLabel(time, step)),
        },
        { ...axis, size: 52, space: 26, incrs: wholeSteps, values: (_, ticks) => ticks.map(chart.waits ? wait : compact) },
      ],
      cursor: {
        y: false,
        points: { show: false },
        sync: { key: "report", filters: { pub: (type) => type === "mousemove" || type === "mouseleave" } },
        drag: { setScale: false, dist: 4 },
        bind: { dblclick: () => () => show(...whole) },
        dataIdx: (plot, _, nearest, time) => (nearest == null ? null : stepAt(plot, time)),
      },
      hooks: { drawClear: [shadeMoments], setSelect: [zoomToSelection] },
    }, data, figure);
    plot.ctx.canvas.setAttribute("role", "img");
    plot.ctx.canvas.setAttribute("aria-label", chart.title);
    // uPlot follows only a mouse.
    plot.over.addEventListener("pointermove", ({ pointerType, offsetX, offsetY }) => {
      if (pointerType === "touch") plot.setCursor({ left: offsetX, top: offsetY }, true, true);
    });
    return plot;
  }

  // resize draws at once, because a browser prints without waiting.
  function resize(width) {
    for (const plot of plots) plot.batch(() => plot.setSize({ width, height }));
  }

  const plots = charts.map((chart, i) => newPlot(chart, figures[i]));
  show(...whole);

  // Paper cannot zoom, so it gets a close-up of the worst moment.
  if (closeUp) {
    const [from, to] = moments.find(({ rank }) => rank === 1).view;
    const plot = newPlot(closeUp, $("#close-up"));
    plot.setSize({ width: paperWidth, height });
    plot.setScale("x", { min: Math.max(from, whole[0]), max: Math.min(to, whole[1]) });
  }

  $("#whole").onclick = () => show(...whole);
  $("#earlier").onclick = () => move(-0.5, -0.5);
  $("#later").onclick = () => move(0.5, 0.5);
  $("#closer").onclick = () => move(0.25, -0.25);
  $("#wider").onclick = () => move(-0.5, 0.5);
  document.querySelectorAll("#moments td:first-child").forEach((cell, i) => {
    const button = document.createElement("button");
    button.textContent = cell.textContent;
    button.title = "Zoom the charts to this moment";
    button.onclick = () => {
      show(...moments[i].view);
      $("nav").scrollIntoView();
    };
    cell.replaceChildren(button);
  });

  let printing = false;
  const fit = () => resize(printing ? paperWidth : figures[0].clientWidth);
  addEventListener("beforeprint", () => {
    printing = true;
    fit();
  });
  addEventListener("afterprint", () => {
    printing = false;
    fit();
  });
  new ResizeObserver(fit).observe(figures[0]);
})();
