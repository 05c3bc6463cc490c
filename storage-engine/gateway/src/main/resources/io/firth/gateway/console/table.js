import { get } from "./api.js";
import { Section, age, count, element, moment, note, repeat, span, table } from "./view.js";

/** @import { Bucket, LogRecord, Statistics, Table } from "./api.js" */

const SHOWN_BUCKETS = 256;
const SHOWN_RECORDS = 50;
const SHOWN_CHARS = 200;
const TAIL_PAGE = 1000;
const FULL_PAGE_CHARS = 1 << 20;

/** @param {Statistics} statistics */
function activity({ keyed, records, records_per_second, tiering }) {
  const notes = [note("", `A ${keyed ? "keyed" : "log"} table with ${count(records)} log records, growing by ${count(records_per_second)} a second.`)];
  if (!tiering) {
    return [...notes, note("faint", "It has no lake.")];
  }
  const round = tiering.last_round_at ? `The last round was at ${moment(tiering.last_round_at)}.` : "There has been no round.";
  notes.push(note("", `Its ${tiering.format} lake is ${count(tiering.lag_records)} records and ${age(tiering.lag_ms)} behind. ${round}`));
  return tiering.error ? [...notes, note("bad", tiering.error)] : notes;
}

/**
 * Offsets run from left to right, on one scale for all buckets.
 * @param {Bucket} bucket
 * @param {number} longest
 */
function picture({ log_start, seam, log_end }, longest) {
  /** @param {number} offset */
  const at = (offset) => `${(100 * offset) / longest}%`;
  const label = `${seam === null ? "No lake" : `Lake to ${seam}`}, log from ${log_start} to ${log_end}`;
  return element(
    "svg",
    { class: "picture", role: "img", "aria-label": label },
    element("rect", { class: "lake", y: "2", height: "8", width: at(seam ?? 0) }),
    element("rect", { class: "log", y: "12", height: "8", x: at(log_start), width: at(Math.max(0, log_end - log_start)) }),
    ...(seam === null ? [] : [element("line", { class: "seam", x1: at(seam), x2: at(seam), y1: "0", y2: "22" })]),
  );
}

/** @param {Bucket[]} all */
function buckets(all) {
  const shown = all.slice(-SHOWN_BUCKETS);
  const longest = Math.max(1, ...shown.map((bucket) => bucket.log_end));
  return [
    note("", span("lake", "■"), " lake   ", span("log", "■"), " log   ┃ seam: a union read takes the lake before it, and the log after it"),
    table(shown, [
      ["bucket", (bucket) => [bucket.partition, bucket.index].filter((part) => part !== "").join(" / ")],
      ["offsets", (bucket) => picture(bucket, longest)],
      ["log start", (bucket) => count(bucket.log_start), "number"],
      ["seam", (bucket) => (bucket.seam === null ? "" : count(bucket.seam)), "number"],
      ["log end", (bucket) => count(bucket.log_end), "number"],
    ], "No partitions yet."),
    ...(all.length > shown.length ? [note("faint", `The newest ${shown.length} of ${count(all.length)} buckets.`)] : []),
  ];
}

/** @param {Table} described */
function schema({ columns, options, partitioned_by, comment }) {
  return [
    ...(comment ? [note("", comment)] : []),
    table(columns, [
      ["column", (column) => column.name, "value"],
      ["type", (column) => column.type + (column.nullable ? "" : " NOT NULL"), "value"],
      ["comment", (column) => column.comment],
    ], ""),
    ...(partitioned_by.length > 0 ? [note("", `Partitioned by ${partitioned_by.join(", ")}.`)] : []),
    table(Object.entries(options), [["option", ([name]) => name, "value"], ["value", ([, value]) => value, "value"]], "All options have their defaults."),
  ];
}

/** @param {unknown} value */
function cell(value) {
  if (value === null || value === undefined) {
    return span("faint", "null");
  }
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text.length > SHOWN_CHARS ? `${text.slice(0, SHOWN_CHARS)}…` : text;
}

/** @param {LogRecord[]} records the newest first */
function tail(records) {
  /** @type {Parameters<typeof table<LogRecord>>[1]} */
  const columns = Object.keys(records[0]?.row ?? {}).map((name) => [name, (record) => cell(record.row[name]), "value"]);
  return table(records, [["time", (record) => moment(record.commit_time), "faint"], ["change", (record) => record.change, "faint"], ...columns], "Waiting for new records.");
}

/**
 * @param {string[]} path
 * @param {AbortSignal} signal
 */
function liveTail(path, signal) {
  const pause = element("button", { type: "button" }, "Pause");
  const section = new Section("tail", "Live tail", pause);
  let paused = false;
  let cursor = "";
  /** @type {LogRecord[]} */
  let records = [];
  pause.addEventListener("click", () => {
    paused = !paused;
    pause.textContent = paused ? "Resume" : "Pause";
  });
  repeat([section], signal, async () => {
    if (paused) {
      return;
    }
    const from = cursor;
    // After a failure it starts anew, since the table may have been replaced.
    cursor = "";
    const page = await get([...path, "tail"], signal, from ? { cursor: from, limit: String(TAIL_PAGE), wait: "1s" } : { from: "latest", wait: "0" });
    const behind = page.records.length >= TAIL_PAGE / 2 || JSON.stringify(page.records).length > FULL_PAGE_CHARS;
    cursor = behind ? "" : page.cursor;
    /** @type {(one: LogRecord, other: LogRecord) => number} */
    const newestFirst = (one, other) => Date.parse(other.commit_time) - Date.parse(one.commit_time);
    records = [...page.records.reverse(), ...records].sort(newestFirst).slice(0, SHOWN_RECORDS);
    section.show(tail(records), ...(behind ? [note("faint", "Records come faster than they can be shown, so some are skipped.")] : []));
  }, 500);
  return section.node;
}

/**
 * @param {string} database
 * @param {string} name
 * @param {AbortSignal} signal
 */
export function tablePage(database, name, signal) {
  const path = ["tables", database, name];
  const rates = new Section("activity", "Activity");
  const places = new Section("buckets", "Buckets");
  const columns = new Section("schema", "Schema");
  repeat([rates, places], signal, async () => {
    const statistics = await get([...path, "statistics"], signal);
    rates.show(...activity(statistics));
    places.show(...buckets(statistics.buckets));
  });
  repeat([columns], signal, async () => columns.show(...schema(await get(path, signal))));
  return [element("h1", {}, `${database}.${name}`), rates.node, places.node, columns.node, liveTail(path, signal)];
}
