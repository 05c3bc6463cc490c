import { count, element, note, span, table } from "./view.js";

/** @import { Bucket } from "./api.js" */

const SHOWN_BUCKETS = 256;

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
export function buckets(all) {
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
