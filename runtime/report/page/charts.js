// The loops' schedules, shared memory over time, and the roofline.

function markWhenPicked(view, element, line) {
  view.followers.push(() => element.classList.toggle("is-picked", line === view.line));
  return element;
}

// Schedules

// A load through S stages may start S - 1 trips before its use. Columns are trips, and each stage has a row.
function tripsOf(step, lead, count) {
  const stages = Math.max(step.stages, 1), ahead = stages - 1;
  const bars = range(count).map((trip) => {
    const use = lead + trip + 1, place = `grid-row: ${(trip % stages) + 1}; grid-column: ${use - ahead} / ${use + 1}`;
    return html("span", { style: `${place}; background: ${colourOf(trip)}` }, String(trip));
  });
  const style = `grid-template-columns: repeat(${lead + count}, 1fr)`;
  const label = ahead ? `runs up to ${counted(ahead, "trip")} ahead` : "runs in its own trip";
  return html("div", { class: "trips", style, role: "img", "aria-label": label, title: label }, bars);
}

function stepOf(view, step, trips) {
  const [what, ...reasons] = step.text.split(/\n\s*/);
  const words = html("div", {}, lineLink(view, step.line), ` ${what}`, html("div", { class: "faint" }, reasons.join("\n")));
  return markWhenPicked(view, html("div", { class: trips ? "step" : "step is-outside" }, words, trips), step.line);
}

function loopOf(view, { line, caller, steps }) {
  const isLoop = line >= 0, lead = Math.max(1, ...steps.map((step) => step.stages)) - 1;
  const title = isLoop ? ["The loop at ", lineLink(view, line)] : "Once in each program";
  const call = isLoop && caller >= 0 && [", called from ", lineLink(view, caller)];
  const inOrder = steps.toSorted((a, b) => Math.sign(b.stages) * isLoop - Math.sign(a.stages) * isLoop);
  return html("div", { class: "loop-steps" },
    html("h3", {}, title, call),
    inOrder.map((step) => stepOf(view, step, isLoop && tripsOf(step, lead, Math.max(lead + 2, 4)))));
}

function schedulePanel(view) {
  const { loops } = view.report;
  const note = loops.some(({ line }) => line >= 0) && faint("Each bar is one trip's work, from its earliest start to its use.");
  return panel("schedule", [html("h2", {}, "Schedule"), note],
    html("div", { class: "padded" }, loops.length ? loops.map((loop) => loopOf(view, loop)) : faint("The kernel has no access and no dot.")));
}

// Shared memory

const CHART = { width: 560, height: 260, left: 56, right: 548, top: 12, bottom: 222 };

function chart(label, ...children) {
  return svg("svg", { viewBox: `0 0 ${CHART.width} ${CHART.height}`, role: "group", "aria-label": label }, ...children);
}

function levelLine(y, label) {
  return [
    svg("line", { class: "grid", x1: CHART.left, x2: CHART.right, y1: y, y2: y }),
    svg("text", { x: CHART.left - 6, y: y + 4, "text-anchor": "end" }, label),
  ];
}

function leaseOf(view, lease, box) {
  const number = view.report.lines[lease.line]?.number;
  const words = `${number ? `line ${number}: ` : ""}${lease.purpose}, ${bytesText(lease.bytes)}`;
  const pick = () => lease.line >= 0 && view.pick(lease.line);
  const keydown = (event) => [" ", "Enter"].includes(event.key) && (event.preventDefault(), pick());
  const attributes = { class: "lease", fill: colourOf(lease.line), tabindex: 0, role: "button", click: pick, keydown };
  const label = [words, `line ${number}`].find((text) => box.height >= 14 && box.width > 6.2 * text.length + 8);
  return [
    markWhenPicked(view, svg("rect", { ...attributes, ...box, rx: 2 }, svg("title", {}, words)), lease.line),
    label && svg("text", { class: "on-colour", x: box.x + 5, y: box.y + box.height / 2 + 4 }, label),
  ];
}

function sharedMemoryChart(view) {
  const { leases, sharedBytes, lines } = view.report;
  const x = (time) => CHART.left + ((CHART.right - CHART.left) * time) / leases.duration;
  const y = (bytes) => CHART.bottom - ((CHART.bottom - CHART.top) * bytes) / sharedBytes;
  const step = 2 ** Math.ceil(Math.log2(sharedBytes / 6));
  const levels = range(Math.floor(sharedBytes / step) + 1).map((i) => levelLine(y(i * step), i ? bytesText(i * step) : "0"));
  const depthOf = (loop) => leases.loops.filter(({ start, end }) => start < loop.start && end >= loop.end).length;
  const loops = leases.loops.filter((loop) => depthOf(loop) < 2).map((loop) => {
    const top = CHART.bottom + 5 + 16 * depthOf(loop), width = x(loop.end) - x(loop.start);
    const name = loop.line < 0 ? "loop over programs" : `loop at line ${lines[loop.line].number}`;
    const label = [name, "loop"].find((text) => width > 6.2 * text.length + 6);
    return [
      svg("rect", { class: "loop", x: x(loop.start), y: top, width, height: 14, rx: 3 }),
      label && svg("text", { x: x(loop.start) + 4, y: top + 11 }, label),
    ];
  });
  const held = leases.held.map((lease) => {
    const height = Math.max(y(0) - y(lease.bytes), 3), width = Math.max(x(lease.end) - x(lease.start), 4);
    return leaseOf(view, lease, { x: x(lease.start), y: y(lease.offset) - height, width, height });
  });
  return chart("Shared memory over time", levels, loops, held);
}

function sharedMemoryPanel(view) {
  const { sharedBytes } = view.report;
  return panel("shared-memory", [html("h2", {}, "Shared memory"), sharedBytes && faint("By address, along the kernel's code.")],
    html("div", { class: "padded" }, sharedBytes ? sharedMemoryChart(view) : faint("The kernel uses none.")));
}

// The roofline

// Maps the powers of ten around some values to a stretch of the chart.
function logScale(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values))), high = Math.ceil(Math.log10(Math.max(...values)));
  const ticks = range(high - low + 1).map((i) => 10 ** (low + i));
  return { ticks, at: (value) => from + ((to - from) * (Math.log10(value) - low)) / (high - low) };
}

function roofline({ ms, flops, bytes, peakFlops, peakBytes }) {
  const intensity = flops / bytes, rate = (1000 * flops) / ms, ridge = peakFlops / peakBytes;
  const x = logScale([intensity / 2, intensity * 2, ridge / 10, ridge * 4], CHART.left, CHART.right);
  const y = logScale([rate / 2, rate, x.ticks[0] * peakBytes, peakFlops * 1.5], CHART.bottom, CHART.top);
  const corners = [[x.ticks[0], x.ticks[0] * peakBytes], [ridge, peakFlops], [x.ticks.at(-1), peakFlops]];
  const side = x.at(intensity) > CHART.width / 2 ? -1 : 1;
  return chart("The roofline",
    y.ticks.map((tick) => levelLine(y.at(tick), brief(tick / 1e12))),
    x.ticks.map((tick) => svg("text", { x: x.at(tick), y: CHART.bottom + 15, "text-anchor": "middle" }, brief(tick))),
    svg("text", { x: CHART.width / 2, y: CHART.height - 4, "text-anchor": "middle" }, "operations a byte"),
    svg("text", { transform: `translate(11 ${CHART.bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, "TFLOP/s"),
    svg("polyline", { class: "roof", points: corners.map(([a, b]) => `${x.at(a)},${y.at(b)}`).join(" ") }),
    svg("circle", { class: "point", cx: x.at(intensity), cy: y.at(rate), r: 5 }),
    svg("text", { class: "strong", x: x.at(intensity) + 8 * side, y: y.at(rate) + 17, "text-anchor": side < 0 ? "end" : "start" }, timeText(ms)));
}

function rateInWords(amount, ms, peak, unit, size) {
  const rate = (1000 * amount) / ms, share = peak ? `, ${Math.round((100 * rate) / peak)}% of the peak` : "";
  return amount ? `${precise(rate / size)} ${unit}${share}. ` : "";
}

function rooflinePanel({ timing }) {
  if (!timing) return null;
  const { ms, flops, bytes, peakFlops, peakBytes } = timing;
  const rates = rateInWords(flops, ms, peakFlops, "TFLOP/s", 1e12) + rateInWords(bytes, ms, peakBytes, "GB/s", 1e9);
  const excuse = flops && bytes ? "The card's peaks are unknown." : "Give --flops and --bytes to place it on the roofline.";
  return panel("roofline", [html("h2", {}, "Roofline"), faint(timing.device)],
    html("div", { class: "padded" },
      html("p", {}, `${timeText(ms)}. ${rates}`),
      flops && bytes && peakFlops && peakBytes ? roofline(timing) : faint(excuse)));
}
