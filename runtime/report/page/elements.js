// Ways to build the page. Strings only ever become text nodes and attribute values, so the user's text stays text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child) element.append(child);
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

const SVG_NAMESPACE = document.getElementById("drawing").content.firstChild.namespaceURI;

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

function faint(...children) {
  return html("span", { class: "faint" }, ...children);
}

function panel(name, bar, ...children) {
  return html("section", { class: `panel ${name}` }, html("div", { class: "bar" }, bar), ...children);
}

function lineLink(view, line) {
  if (line < 0) return null;
  const label = `line ${view.report.lines[line].number}`;
  return html("button", { class: "link", click: () => view.pick(line) }, label);
}

let idCount = 0;

function newId() {
  return `id${idCount++}`;
}

// Scrolls a box, and nothing around it, until one of its rows shows.
function reveal(box, top, height) {
  const margin = 2 * height;
  if (top < box.scrollTop + margin || top + margin > box.scrollTop + box.clientHeight)
    box.scrollTop = top - box.clientHeight / 3;
}

// Where a key leads in a list, or undefined.
function positionAfterKey(event, at, count) {
  const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -15, PageDown: 15, Home: -Infinity, End: Infinity };
  if (!(event.key in steps) || event.altKey || event.ctrlKey || event.metaKey) return undefined;
  event.preventDefault();
  return clamp(at + steps[event.key], 0, count - 1);
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

function range(count) {
  return Array.from({ length: count }, (_, index) => index);
}

// Numbers

function whole(number) {
  return number.toLocaleString("en-US");
}

function brief(number) {
  return number.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
}

function precise(number) {
  return number.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

function counted(count, noun) {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function bytesText(bytes) {
  return bytes < 1024 ? counted(bytes, "byte") : `${precise(bytes / 1024)} KiB`;
}

function timeText(ms) {
  return ms < 1 ? `${precise(1000 * ms)} µs` : `${precise(ms)} ms`;
}

// Colours. They are light in either theme, and what is written on them is dark.

function colourOf(index, lightness = 72) {
  return `hsl(${(215 + index * 137.5) % 360} 62% ${lightness}%)`;
}

// Each group of a pattern is named for the kind of token that it finds.
function highlighted(text, pattern) {
  const parts = [];
  let at = 0;
  for (const match of text.matchAll(pattern)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    parts.push(text.slice(at, match.index), html("span", { class: `token-${kind}` }, match[0]));
    at = match.index + match[0].length;
  }
  return html("span", {}, parts, text.slice(at));
}
