// The source, with each line's costs beside it.

const PYTHON_TOKENS = new RegExp(
  [
    "(?<comment>#.*)",
    "(?<string>\"\"\".*|\"[^\"]*\"|'[^']*')",
    "\\b(?<keyword>def|return|for|while|in|if|elif|else|and|or|not|is|assert|True|False|None)\\b",
    "\\b(?<number>\\d[\\w.]*)",
  ].join("|"),
  "g",
);

function costCell(costs, column) {
  const count = costs[column.key];
  if (!count) return html("span", { class: "cell cost" });
  const style = `--share: ${(100 * count) / column.most}%`;
  return html("span", { class: "cell cost", style, title: counted(count, column.noun) }, brief(count));
}

// A long line goes on below, further in than it began.
function sourceText(text) {
  const indent = text.match(/^\s*/)[0].replaceAll("\t", "    ").length;
  return fill(highlighted(text, PYTHON_TOKENS), { class: "text", style: `--hang: ${Math.min(indent, 12) + 4}ch` }, []);
}

// Says where a line comes from, if that is not just after the one before it.
function gapBefore(lines, index) {
  const line = lines[index], previous = lines[index - 1];
  if (previous?.path === line.path && previous.number + 1 === line.number) return null;
  return html("div", { class: "row gap", role: "presentation" }, previous?.path === line.path ? "" : line.path);
}

function sourcePanel(view) {
  const { lines, total, advice, counted: launch } = view.report;
  const columns = COSTS.filter(({ key }) => total[key]).map((kind) => ({
    ...kind,
    most: lines.reduce((most, line) => Math.max(most, line.costs[kind.key] ?? 0), 0),
  }));
  const rows = lines.map((line, index) =>
    html("div",
      {
        class: advice.some((each) => each.line === index) ? "row has-advice" : "row",
        role: "option",
        id: newId(),
        "data-line": line.number,
        click: () => view.pick(index),
      },
      columns.map((column) => costCell(line.costs, column)),
      html("span", { class: "cell number" }, String(line.number)),
      sourceText(line.text),
    ));
  const headings = columns.map(({ heading, noun }) => html("span", { class: "cell cost", title: `${noun}s` }, heading));
  const keydown = (event) => {
    const next = positionAfterKey(event, view.line, rows.length);
    if (next !== undefined) view.pick(next);
  };
  const box = html("div", { class: "rows", role: "listbox", "aria-label": "Source lines", tabindex: 0, keydown },
    html("div", {},
      columns.length && html("div", { class: "row heading", "aria-hidden": true }, headings),
      rows.map((row, index) => [gapBefore(lines, index), row]),
    ));
  const detail = html("p", { class: "detail faint", "aria-live": "polite" });

  view.followers.push(() => {
    rows.forEach((row, index) => {
      row.classList.toggle("is-picked", index === view.line);
      row.setAttribute("aria-selected", index === view.line);
    });
    const row = rows[view.line], line = lines[view.line];
    box.setAttribute("aria-activedescendant", row.id);
    reveal(box, row.offsetTop, row.offsetHeight);
    detail.textContent = `Line ${line.number}: ${costsInWords(line.costs) || (launch ? "no cost of its own" : "not counted")}`;
  });
  const note = launch
    ? `Counted in the simulator, for ${launch}. These are counts, not times.`
    : "Run the kernel in the simulator to see each line's costs.";
  return panel("source", [html("h2", {}, "Source"), faint(note)], box, detail);
}
