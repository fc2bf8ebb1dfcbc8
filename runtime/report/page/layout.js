// Draws which thread holds each element of a tile, or for a buffer which bank does.
//
// A layout is a matrix over GF(2), as layouts/linear.h describes: each bit of a position flips the bits of the element's
// index that its column names. The low bits of a position are the register, and the rest the thread.

const LANES = 32, BANKS = 32, BANK_BYTES = 4;
const PICTURE_WIDTH = 256, PICTURE_HEIGHT = 256, LARGEST_CELL = 22;
const LENS_ROWS = 8, LENS_COLUMNS = 8, FOLDED_WIDTH = 64;

// For each element, the lowest position that holds it. Columns of zero only make copies.
function positionsOfElements(layout) {
  const positions = new Int32Array(layout.shape.reduce((a, b) => a * b, 1));
  const elements = [0];
  layout.columns.forEach((column, bit) => {
    for (let i = 0, count = column ? elements.length : 0; i < count; i++) {
      elements.push(elements[i] ^ column);
      positions[elements[i] ^ column] = positions[elements[i]] | (1 << bit);
    }
  });
  return positions;
}

function coordinatesOf(shape, element) {
  return shape.map((extent, axis) => Math.floor(element / shape.slice(axis + 1).reduce((a, b) => a * b, 1)) % extent);
}

// The tile as rows of its last axis. A single long row is folded.
class Picture {
  constructor(layout) {
    this.layout = layout;
    this.positions = positionsOfElements(layout);
    const count = this.positions.length;
    this.isFolded = layout.shape.at(-1) === count && count > FOLDED_WIDTH;
    this.width = this.isFolded ? Math.max(FOLDED_WIDTH, 2 ** Math.ceil(Math.log2(count) / 2)) : layout.shape.at(-1);
    this.height = count / this.width;
    this.copies = 2 ** layout.columns.filter((column) => !column).length;
    this.threads = 2 ** (layout.columns.length - layout.registerBits);
  }

  // A thread, or a bank.
  owner(element) {
    const { isBuffer, elementBytes, registerBits } = this.layout, position = this.positions[element];
    return isBuffer ? Math.floor((position * elementBytes) / BANK_BYTES) % BANKS : position >> registerBits;
  }

  colour(owner) {
    if (this.layout.isBuffer) return colourOf(owner >> 2, 64 + 5 * (owner % 4));
    return colourOf(Math.floor(owner / LANES), 60 + 6 * (owner % 4) + 4 * ((owner >> 2) % 2));
  }

  paint(canvas, chosenOwner) {
    fill(canvas, { width: this.width, height: this.height }, []);
    const cell = (room, count) => Math.min(room / count, LARGEST_CELL);
    const side = Math.min(cell(PICTURE_WIDTH, this.width), cell(PICTURE_HEIGHT, this.height));
    canvas.style.width = `${Math.max(side * this.width, LARGEST_CELL)}px`;
    canvas.style.height = `${Math.max(side * this.height, LARGEST_CELL)}px`;
    const context = canvas.getContext("2d");
    for (let start = 0, end = 0; start < this.positions.length; start = end) {
      const owner = this.owner(start);
      do end++;
      while (end % this.width && this.owner(end) === owner);
      context.fillStyle = owner === chosenOwner ? "#10141a" : this.colour(owner);
      context.fillRect(start % this.width, Math.floor(start / this.width), end - start, 1);
    }
  }

  // The owners' numbers around one element.
  lens(element) {
    const firstRow = Math.floor(element / this.width / LENS_ROWS) * LENS_ROWS;
    const firstColumn = Math.floor((element % this.width) / LENS_COLUMNS) * LENS_COLUMNS;
    const columns = range(Math.min(LENS_COLUMNS, this.width)).map((offset) => firstColumn + offset);
    const cell = (row, column) => {
      const owner = this.owner(row * this.width + column);
      const attributes = { class: owner === this.owner(element) ? "is-same" : null, style: `background: ${this.colour(owner)}` };
      return html("td", attributes, String(owner));
    };
    const rows = range(Math.min(LENS_ROWS, this.height)).map((offset) => firstRow + offset).map((row) =>
      html("tr", {}, html("th", {}, String(this.isFolded ? row * this.width : row)), columns.map((column) => cell(row, column))));
    const headings = columns.map((column) => html("th", {}, `${this.isFolded ? "+" : ""}${column}`));
    return html("table", { class: "lens" }, html("tr", {}, html("th"), headings), rows);
  }

  describe(element) {
    const { shape, isBuffer, elementBytes, registerBits } = this.layout;
    const position = this.positions[element], owner = this.owner(element);
    const name = `[${coordinatesOf(shape, element).join(", ")}]`;
    if (isBuffer) return `${name} is at byte ${whole(position * elementBytes)} of its stage, in bank ${owner}.`;
    const lane = `warp ${Math.floor(owner / LANES)}, lane ${owner % LANES}`;
    const share = `${position % 2 ** registerBits} of the ${2 ** registerBits}`;
    const copies = this.copies > 1 ? ` ${this.copies} threads have a copy.` : "";
    return `${name} is element ${share} in thread ${owner} (${lane}).${copies}`;
  }

  legend() {
    const entry = (colour, text) => html("span", {}, html("i", { style: `background: ${colour}` }), text);
    if (this.layout.isBuffer) return range(BANKS / 4).map((i) => entry(colourOf(i), `${i ? "" : "banks "}${4 * i}–${4 * i + 3}`));
    return range(this.threads / LANES).map((warp) => entry(colourOf(warp), `${warp ? "" : "warp "}${warp}`));
  }
}

// Data says more than the addresses and masks around it, and a dot or an access more than arithmetic.
function interestOf(op, { type, isBuffer }) {
  if (type.startsWith("*") || type.startsWith("i1[")) return -2;
  return ["convert", "gather", "reduce", "shared", "store", "load", "dot"].indexOf(isBuffer ? "shared" : op);
}

class LayoutPanel {
  constructor(view) {
    this.view = view;
    this.choice = html("select", { "aria-label": "Tile", change: () => this.show(Number(this.choice.value)) });
    this.canvas = html("canvas", {
      tabindex: 0,
      role: "application",
      "aria-label": "The tile's elements. The arrow keys move among them.",
      pointermove: (event) => this.point(event),
      pointerdown: (event) => this.point(event),
      keydown: (event) => this.press(event),
    });
    this.lens = html("div");
    this.encoding = html("code", { class: "faint encoding" });
    this.caption = html("p", { class: "caption", "aria-live": "polite" });
    this.legend = html("p", { class: "legend faint" });
    this.excuse = html("p", { class: "padded faint" }, "This line makes no tile.");
    this.body = html("div", { class: "padded" },
      this.caption, html("div", { class: "pictures" }, this.canvas, this.lens), this.legend, this.encoding);
    const bar = [html("h2", {}, "Layout"), html("div", { class: "end" }, this.choice)];
    this.element = panel("layout", bar, this.excuse, this.body);
    view.followers.push((_, tile) => this.follow(tile));
  }

  // One tile of each layout, the most telling first.
  tilesOfLine(wanted) {
    const { tiles, chains, layouts } = this.view.report;
    const rank = (index) => (index === wanted ? Infinity : interestOf(tiles[index].op, layouts[tiles[index].layout]));
    const own = range(tiles.length).filter((index) => chains[tiles[index].chain][0] === this.view.line);
    const seen = new Set();
    own.sort((a, b) => rank(b) - rank(a) || b - a);
    return own.filter((index) => !seen.has(tiles[index].layout) && seen.add(tiles[index].layout));
  }

  follow(wanted) {
    const { tiles, layouts } = this.view.report;
    const own = this.tilesOfLine(wanted);
    const option = (index) => {
      const { type, isBuffer } = layouts[tiles[index].layout];
      return html("option", { value: index }, isBuffer ? type : `${tiles[index].op}: ${type}`);
    };
    this.choice.replaceChildren(...own.map(option));
    this.choice.hidden = this.body.hidden = !own.length;
    this.excuse.hidden = own.length > 0;
    if (own.length) this.show(own[0]);
  }

  show(tile) {
    const { tiles, layouts } = this.view.report;
    this.picture = new Picture(layouts[tiles[tile].layout]);
    this.paintedOwner = null;
    this.encoding.textContent = this.picture.layout.encoding;
    this.legend.replaceChildren(...this.picture.legend());
    this.moveTo(0, 0);
  }

  moveTo(row, column) {
    const { width, height } = this.picture;
    [this.row, this.column] = [clamp(row, 0, height - 1), clamp(column, 0, width - 1)];
    const element = this.row * width + this.column, owner = this.picture.owner(element);
    if (owner !== this.paintedOwner) this.picture.paint(this.canvas, owner);
    this.paintedOwner = owner;
    this.lens.replaceChildren(this.picture.lens(element));
    this.caption.textContent = this.picture.describe(element);
  }

  point({ offsetX, offsetY }) {
    const { clientWidth, clientHeight, width, height } = this.canvas;
    this.moveTo(Math.floor((offsetY / clientHeight) * height), Math.floor((offsetX / clientWidth) * width));
  }

  press(event) {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!step) return;
    event.preventDefault();
    const stride = event.shiftKey ? LENS_ROWS : 1;
    this.moveTo(this.row + stride * step[0], this.column + stride * step[1]);
  }
}
