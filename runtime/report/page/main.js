// Puts the page together. Each report has a view, which holds its picked line; its panels follow that.

class View {
  constructor(report, others) {
    this.report = report;
    this.others = others;
    this.followers = [];
    this.line = -1;
  }

  // `source` is the panel in which it was picked, if that matters to the panel. `tile` asks for one of the line's tiles.
  pick(line, source = null, tile = -1) {
    this.follow(line, source, tile);
    const { path, number } = this.report.lines[line];
    for (const other of this.others.filter((view) => view !== this)) {
      const same = other.report.lines.findIndex((each) => each.path === path && each.number === number);
      if (same >= 0) other.follow(same);
    }
  }

  follow(line, source, tile) {
    this.line = line;
    for (const follower of this.followers) follower(source, tile);
  }

  build(hasTitle) {
    const panels = [sourcePanel(this), new Listings(this).element, new LayoutPanel(this).element];
    panels.push(schedulePanel(this), sharedMemoryPanel(this), rooflinePanel(this.report));
    return html("article", { class: "report" },
      hasTitle && html("h2", {}, titleOf(this.report)),
      factsOf(this.report),
      adviceOf(this),
      html("div", { class: "panels" }, panels));
  }
}

// The line that there is advice for, or else the busiest.
function firstLineOf({ advice, lines, tiles, chains }) {
  if (advice[0]?.line >= 0) return advice[0].line;
  const work = lines.map(({ costs }) => (costs.tensor ? 1e15 + costs.tensor : (costs.instructions ?? 0)));
  const busiest = work.reduce((best, each, index) => (each > work[best] ? index : best), 0);
  return work[busiest] ? busiest : (chains[tiles.at(-1)?.chain]?.[0] ?? 0);
}

function themeButton() {
  let isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const label = () => (isDark ? "Light" : "Dark");
  const click = () => {
    isDark = !isDark;
    document.documentElement.style.colorScheme = isDark ? "dark" : "light";
    button.textContent = label();
  };
  const button = html("button", { class: "theme", click }, label());
  return button;
}

const reports = JSON.parse(document.getElementById("reports").textContent);
const isPair = reports.length > 1;
const distinct = (key) => [...new Set(reports.map((report) => report[key]))].join(" and ");
const views = [];
views.push(...reports.map((report) => new View(report, views)));

document.title = `${distinct("name")}: tilec report`;
fill(document.body, {}, [
  html("header", {},
    html("h1", {}, distinct("name")),
    faint([distinct("architecture"), isPair ? "" : reports[0].label].filter(Boolean).join(" · ")),
    themeButton()),
  isPair && comparisonOf(reports),
  html("main", {}, views.map((view) => view.build(isPair))),
]);
for (const view of views.toReversed()) if (view.report.lines.length) view.pick(firstLineOf(view.report));
