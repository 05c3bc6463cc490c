// Builds the page from nodes and text. Nothing is ever parsed as HTML.

/** @typedef {Node | string} Content */

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {...Content} children
 */
export function element(tag, attributes, ...children) {
  const drawn = ["svg", "rect", "line"].includes(tag);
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
 */
export function table(rows, columns, whenEmpty) {
  if (rows.length === 0) {
    return note("faint", whenEmpty);
  }
  const head = columns.map(([title, , style]) => element("th", { scope: "col", class: style === "number" ? style : "" }, title));
  const body = rows.map((row) => element("tr", {}, ...columns.map(([, cell, style = ""]) => element("td", { class: style }, cell(row)))));
  return element("table", {}, element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...body));
}

/** A titled part of the page. After a failure it keeps what it showed, and says why that is old. */
export class Section {
  #content = element("div", {}, note("faint", "Loading…"));
  #error = element("div", { role: "alert" });

  /**
   * @param {string} id
   * @param {string} title
   * @param {...Content} controls
   */
  constructor(id, title, ...controls) {
    const heading = element("div", { class: "heading" }, element("h2", {}, title), ...controls);
    this.node = element("section", { id }, heading, this.#error, this.#content);
  }

  /** @param {...Content} children */
  show(...children) {
    this.#error.replaceChildren();
    const next = element("div", { class: "shown" }, ...children);
    // Or each refresh would take the reader's selection and focus.
    if (!next.isEqualNode(this.#content)) {
      this.#content.replaceWith(next);
      this.#content = next;
    }
  }

  /** @param {string} message */
  fail(message) {
    this.#error.replaceChildren(note("bad", message));
    if (!this.#content.matches(".shown")) {
      this.#content.replaceChildren();
    }
  }
}

/**
 * Repeats a step until the reader leaves the page, and rests while the tab is hidden.
 * @param {Section[]} sections where a failure is shown
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} step
 * @param {number} [pauseMillis]
 */
export async function repeat(sections, signal, step, pauseMillis = 2000) {
  while (!signal.aborted) {
    try {
      if (!document.hidden) {
        await step();
      }
    } catch (failure) {
      sections.forEach((section) => section.fail(failure instanceof Error ? failure.message : String(failure)));
    }
    await new Promise((resolve) => setTimeout(resolve, pauseMillis));
  }
}
