import { getRows } from "./api.js";
import { Section } from "./section.js";
import { element, moment, note, span, table } from "./view.js";

/** @import { LogRecord, Table } from "./api.js" */
/** @import { Content } from "./view.js" */

const SHOWN_ROWS = "50";
const SHOWN_LETTERS = 200;
const LETTERS = new Intl.Segmenter();

/**
 * A long value opens to its whole length.
 * @param {unknown} value
 */
function cell(value) {
  if (value === null || value === undefined) {
    return span("faint", "null");
  }
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const cut = LETTERS.segment(text.slice(0, 10 * SHOWN_LETTERS)).containing(SHOWN_LETTERS)?.index;
  return cut === undefined ? text : element("details", {}, element("summary", {}, `${text.slice(0, cut)}…`), text);
}

/**
 * The rows' own fields, in the table's order. The two differ for a moment after the columns change.
 * @param {Record<string, unknown>} row
 * @param {Table} described
 */
function namesOf(row, { columns }) {
  const order = columns.map((column) => column.name);
  return Object.keys(row).sort((one, other) => order.indexOf(one) - order.indexOf(other));
}

/**
 * @param {LogRecord[]} records
 * @param {Table} described
 */
function changes(records, described) {
  /** @type {Parameters<typeof table<LogRecord>>[1]} */
  const columns = namesOf(records[0].row, described).map((name) => [name, (record) => cell(record.row[name]), "value"]);
  return table(records, [["time", (record) => moment(record.commit_time), "faint"], ["change", (record) => record.change, "faint"], ...columns], "", (record) => record.id);
}

/** The end of a table's log. If that has expired, or the table was adopted, some of its rows instead. */
export class NewestRows {
  #pause = element("button", { type: "button" }, "Pause");
  section = new Section("rows", "Newest rows", this.#pause);
  #paused = false;
  /** @type {?Content[]} A scan takes a lease, so it is not repeated. */
  #scanned = null;
  #path;
  #signal;

  /**
   * @param {string[]} path
   * @param {AbortSignal} signal
   */
  constructor(path, signal) {
    this.#path = path;
    this.#signal = signal;
    this.#pause.addEventListener("click", () => this.#setPaused(!this.#paused));
  }

  /** @param {boolean} paused */
  #setPaused(paused) {
    this.#paused = paused;
    this.#pause.textContent = paused ? "Resume" : "Pause";
  }

  /** For a table that another has replaced. */
  forget() {
    this.#scanned = null;
    this.#setPaused(false);
    this.section.clear();
  }

  /** @param {Table} described */
  async refresh(described) {
    if (this.#paused) {
      return;
    }
    const { records } = await getRows([...this.#path, "newest"], this.#signal, { limit: SHOWN_ROWS });
    this.#scanned = records.length > 0 ? null : (this.#scanned ?? (await this.#scan(described)));
    this.section.show(...(this.#scanned?.map((part) => (part instanceof Node ? part.cloneNode(true) : part)) ?? [changes(records, described)]));
  }

  /** @param {Table} described */
  async #scan(described) {
    /** @type {{rows: Record<string, unknown>[]}} */
    const { rows } = await getRows([...this.#path, "rows"], this.#signal, { limit: SHOWN_ROWS });
    if (rows.length === 0) {
      return [note("faint", "The table has no rows.")];
    }
    return [
      note("faint", `The log has no recent record. These are some of the rows as of ${moment(new Date().toISOString())}.`),
      table(rows, namesOf(rows[0], described).map((name) => [name, (row) => cell(row[name]), "value"]), ""),
    ];
  }
}
