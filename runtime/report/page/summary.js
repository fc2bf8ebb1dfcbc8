// A kernel's figures and advice, and the table that compares two kernels.

const SECTOR_BYTES = 32;

// The kinds of cost, as data.c names them.
const COSTS = [
  { key: "instructions", heading: "instr", noun: "warp instruction" },
  { key: "tensor", heading: "tensor", noun: "tensor-core instruction" },
  { key: "sectors", heading: "global", noun: "global sector" },
  { key: "wavefronts", heading: "shared", noun: "shared-memory wavefront" },
  { key: "conflicts", heading: "confl", noun: "bank conflict" },
  { key: "conversions", heading: "conv", noun: "layout conversion" },
  { key: "barriers", heading: "bar", noun: "barrier" },
];

function usedShare(costs) {
  return `${Math.round((100 * costs.bytes) / (costs.sectors * SECTOR_BYTES))}% used`;
}

function costsInWords(costs) {
  const describe = ({ key, noun }) => counted(costs[key], noun) + (key === "sectors" ? ` (${usedShare(costs)})` : "");
  return COSTS.filter(({ key }) => costs[key]).map(describe).join(" · ");
}

function fact(name, value, note, isBad = false) {
  const attributes = { class: isBad ? "is-bad" : null };
  return html("div", attributes, html("dt", { class: "faint" }, name), html("dd", {}, html("b", {}, value), faint(note)));
}

function spillNote(report) {
  if (!report.isAssembled) return "estimated; ptxas is missing";
  return report.spillBytes > 0 ? `${bytesText(report.spillBytes)} spilled` : "no spills";
}

function factsOf(report) {
  const { occupancy, total, timing } = report;
  const share = `${Math.round((100 * occupancy.warps) / occupancy.mostWarps)}%`;
  return html("dl", { class: "facts" },
    timing && fact("Time", timeText(timing.ms), timing.device),
    fact("Threads", whole(report.threads), `${counted(report.warps, "warp")}, ${counted(report.stages, "stage")}`),
    fact("Registers", whole(report.registers), spillNote(report), report.spillBytes > 0),
    fact("Shared memory", bytesText(report.sharedBytes), `of ${bytesText(report.sharedLimit)}`),
    fact("Occupancy", share, `${counted(occupancy.programs, "program")} an SM; limit: ${occupancy.limit}`),
    total.sectors && fact("Global sectors", brief(total.sectors), usedShare(total)),
    total.wavefronts && fact("Bank conflicts", brief(total.conflicts ?? 0), `in ${brief(total.wavefronts)} wavefronts`),
  );
}

function adviceOf(view) {
  return view.report.advice.map(({ line, text }) =>
    html("p", { class: "advice" }, lineLink(view, line), line < 0 ? "" : ": ", `${text}.`));
}

function changeCell(first, second) {
  if (first === second) return html("td", { class: "faint" }, "same");
  const text = first ? `${second > first ? "+" : "−"}${Math.abs((100 * second) / first - 100).toFixed(1)}%` : "new";
  return html("td", { class: second > first ? "is-more" : "is-less" }, text);
}

function comparisonOf(reports) {
  const figures = [
    ["Time", (report) => report.timing?.ms, timeText],
    ["Registers", (report) => report.registers, whole],
    ["Spills", (report) => Math.max(report.spillBytes, 0), bytesText],
    ["Shared memory", (report) => report.sharedBytes, bytesText],
    ...COSTS.map(({ key, noun }) => [
      `${noun[0].toUpperCase()}${noun.slice(1)}s`,
      (report) => (report.counted ? (report.total[key] ?? 0) * report.scale : undefined),
      brief,
    ]),
  ];
  const rows = figures.map(([name, read, format]) => {
    const values = reports.map(read);
    if (values.includes(undefined) || !values.some(Boolean)) return null;
    const cells = values.map((value) => html("td", {}, format(value)));
    return html("tr", {}, html("th", { scope: "row" }, name), cells, changeCell(...values));
  });
  const headings = ["", ...reports.map(titleOf), "Change"].map((text) => html("th", { scope: "col" }, text));
  const table = html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows));
  const isScaled = reports.some((report) => report.scale > 1);
  const note = isScaled && faint("Counts are one program's, times the size of its grid.");
  return panel("comparison", [html("h2", {}, "Side by side"), note], html("div", { class: "padded" }, table));
}

function titleOf(report) {
  return report.label || report.name;
}
