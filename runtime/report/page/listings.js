// The IR, PTX and SASS. A listing can have many thousands of rows, so only those in sight are in the document.

const ROW_HEIGHT = 20; // as --row in page.css
const SPARE_ROWS = 10;

const CODE_TOKENS = new RegExp(
  [
    "(?<comment>//.*|^ +[0-9a-f]{4,}(?=  ))",
    '(?<string>"[^"]*"|#\\w+)',
    "(?<=^\\s*(?:[0-9a-f]{4,}  )?(?:@\\S+ +)?|= )(?<keyword>[a-zA-Z][\\w.:]*)",
    "(?<![\\w%$.])(?<number>\\d[\\w.]*)",
  ].join("|"),
  "g",
);

class Listings {
  constructor(view) {
    this.view = view;
    this.all = view.report.listings.map(({ name, rows, whyEmpty }) => ({
      name,
      whyEmpty,
      rows: rows.map(([text, chain, tile, executions]) => ({ text, lines: view.report.chains[chain], tile, executions })),
    }));
    this.shown = this.all.findIndex(({ name }) => name === "PTX");
    this.cursor = 0;
    this.idPrefix = newId();
    this.element = this.build();
    view.followers.push((source) => this.follow(source === this));
    new ResizeObserver(() => this.draw()).observe(this.box);
  }

  get rows() {
    return this.all[this.shown].rows;
  }

  build() {
    this.tabs = this.all.map(({ name }, index) => html("button", { role: "tab", click: () => this.show(index) }, name));
    this.status = faint();
    this.steppers = [["Previous", -1, "↑"], ["Next", 1, "↓"]].map(([name, step, sign]) =>
      html("button", { "aria-label": `${name} code of this line`, click: () => this.stepToRun(step) }, sign));
    this.window = html("div");
    this.box = html("div",
      { class: "rows", role: "listbox", tabindex: 0, scroll: () => this.draw(), keydown: (event) => this.press(event) },
      this.window);
    this.excuse = html("p", { class: "padded faint" });
    const tabList = html("div", { role: "tablist", keydown: (event) => this.pressOnTabs(event) }, this.tabs);
    return panel("listings", [tabList, html("div", { class: "end" }, this.status, this.steppers)], this.excuse, this.box);
  }

  show(index) {
    this.shown = index;
    this.follow(false);
  }

  // A call's line owns all the code of the function that it calls.
  follow(keepsCursor) {
    const { name, whyEmpty } = this.all[this.shown];
    const isOwned = (index) => this.rows[index]?.lines.includes(this.view.line);
    const owned = range(this.rows.length).filter(isOwned);
    this.runs = owned.filter((index) => !isOwned(index - 1));
    this.hasCounts = this.rows.some((row) => row.executions);
    this.tabs.forEach((tab, index) => fill(tab, { "aria-selected": index === this.shown, tabindex: index === this.shown ? 0 : -1 }, []));
    this.box.setAttribute("aria-label", name);
    this.excuse.textContent = whyEmpty ?? "";
    this.excuse.hidden = !whyEmpty;
    this.status.hidden = !this.rows.length;
    this.status.textContent = owned.length ? `${counted(owned.length, "row")} in ${counted(this.runs.length, "place")}` : "no code from this line";
    this.steppers.forEach((button) => (button.disabled = this.runs.length < 2));
    this.moveCursor(keepsCursor ? this.cursor : (this.mainRun(isOwned) ?? this.cursor));
  }

  // The start of the run that does the most work, which is seldom the first: addresses are computed far ahead.
  mainRun(isOwned) {
    const weights = this.runs.map((start) => {
      let weight = 0;
      for (let index = start; isOwned(index); index++) weight += 1 + this.rows[index].executions;
      return weight;
    });
    return this.runs[weights.indexOf(weights.reduce((a, b) => Math.max(a, b), 0))];
  }

  moveCursor(index) {
    this.cursor = clamp(index, 0, this.rows.length - 1);
    this.window.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    reveal(this.box, this.cursor * ROW_HEIGHT, ROW_HEIGHT);
    this.draw();
  }

  stepToRun(step) {
    const next = step > 0 ? this.runs.find((start) => start > this.cursor) : this.runs.findLast((start) => start < this.cursor);
    this.moveCursor(next ?? this.runs.at(step > 0 ? 0 : -1));
  }

  choose(index) {
    const { lines, tile } = this.rows[index];
    this.moveCursor(index);
    if (lines.length) this.view.pick(lines[0], this, tile);
  }

  press(event) {
    const next = positionAfterKey(event, this.cursor, this.rows.length);
    if (next !== undefined && this.rows.length) this.choose(next);
  }

  pressOnTabs(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    this.show((this.shown + step + this.all.length) % this.all.length);
    this.tabs[this.shown].focus();
  }

  rowElement(index) {
    const { text, lines, executions } = this.rows[index];
    const attributes = {
      class: lines.includes(this.view.line) ? "row is-picked" : "row",
      role: "option",
      id: `${this.idPrefix}-${index}`,
      "aria-selected": index === this.cursor,
      click: () => this.choose(index),
    };
    const number = lines.length ? String(this.view.report.lines[lines[0]].number) : "";
    return html("div", attributes,
      this.hasCounts && html("span", { class: "cell", title: "times that a warp ran it" }, executions && `${brief(executions)}×`),
      html("span", { class: "cell number", title: "source line" }, number),
      highlighted(text.replace(/^\t/, "").replace(/ ?\t/g, " "), CODE_TOKENS));
  }

  draw() {
    const first = clamp(Math.floor(this.box.scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0, this.rows.length);
    const count = Math.min(Math.ceil(this.box.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS, this.rows.length - first);
    this.window.style.paddingTop = `${first * ROW_HEIGHT}px`;
    this.window.replaceChildren(...range(count).map((offset) => this.rowElement(first + offset)));
    this.box.setAttribute("aria-activedescendant", `${this.idPrefix}-${this.cursor}`);
  }
}
