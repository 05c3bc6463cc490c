// Builds the page from nodes and text. Nothing is ever parsed as HTML.

/** @typedef {Node | string} Content */

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {...Content} children
 */
export function element(tag, attributes, ...children) {
  const drawn = ["svg", "rect", "line", "polyline", "circle", "text"].includes(tag);
  const made = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children);
  return made;
}

/** @type {(style: string, text: string) => Element} */
export const span = (style, text) => element("span", { class: style }, text);

/** @type {(style: string, ...children: Content[]) => Element} */
export const note = (style, ...children) => element("p", { class: style }, ...children);

/** @type {(value: number) => string} */
export const count = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 });

/** @type {(time: ?string) => string} */
export const moment = (time) => (time ? new Date(time).toLocaleString("sv") : "");

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${count(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} millis */
export function age(millis) {
  const seconds = millis / 1000;
  return seconds < 120 ? `${count(seconds)} s` : seconds < 7200 ? `${count(seconds / 60)} min` : `${count(seconds / 3600)} h`;
}

/**
 * @template T
 * @param {T[]} rows
 * @param {[title: string, cell: (row: T) => Content, style?: string][]} columns
 * @param {string} whenEmpty
 * @param {(row: T) => string} [key] what tells a row from the others, so that it stays the same node
 */
export function table(rows, columns, whenEmpty, key) {
  if (rows.length === 0) {
    return note("faint", whenEmpty);
  }
  const head = columns.map(([title, , style]) => element("th", { scope: "col", class: style === "number" ? style : "" }, title));
  const body = rows.map((row) => element("tr", key ? { "data-key": key(row) } : {}, ...columns.map(([, cell, style = ""]) => element("td", { class: style }, cell(row)))));
  const whole = element("table", {}, element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...body));
  return element("div", { class: "box", "data-key": "box" }, whole);
}

/** @type {(node: Node) => string} */
const identity = (node) => `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;

/**
 * Gives a node the content of another. It keeps the nodes that it can, and so the reader's focus, selection and place.
 * @param {Node} shown
 * @param {Node} next
 */
export function patch(shown, next) {
  if (shown.isEqualNode(next)) {
    return;
  }
  if (!(shown instanceof Element && next instanceof Element)) {
    shown.nodeValue = next.nodeValue;
    return;
  }
  shown.getAttributeNames().filter((name) => name !== "open" && !next.hasAttribute(name)).forEach((name) => shown.removeAttribute(name));
  [...next.attributes].forEach(({ name, value }) => shown.setAttribute(name, value));
  const left = [...shown.childNodes];
  for (const child of [...next.childNodes]) {
    const place = left.findIndex((old) => identity(old) === identity(child));
    if (place < 0) {
      shown.insertBefore(child, left[0] ?? null);
    } else {
      const passed = left.splice(0, place + 1);
      patch(passed[place], child);
      passed.slice(0, place).forEach((old) => old.remove());
    }
  }
  left.forEach((old) => old.remove());
}
