import { age, count, element, note } from "./view.js";

/** @import { Statistics } from "./api.js" */
/** @typedef {{at: number, rate: number, lag: ?number}} Sample */

const KEPT_MILLIS = 15 * 60_000;
const SHORTEST_MILLIS = 60_000;
/** No line joins samples that are further apart, since nothing is known of the time between. */
const GAP_MILLIS = 10_000;
const WIDTH = 520;
const HEIGHT = 90;

/**
 * @param {string} title
 * @param {string} style
 * @param {[at: number, value: number][]} points
 * @param {(value: number) => string} format
 */
function chart(title, style, points, format) {
  const [end, latest] = points[points.length - 1];
  const span = Math.max(SHORTEST_MILLIS, end - points[0][0]);
  const highest = Math.max(...points.map(([, value]) => value));
  /** @type {(point: [number, number]) => number[]} */
  const place = ([at, value]) => [WIDTH * (1 - (end - at) / span), HEIGHT * (1 - value / (highest || 1))];
  /** @type {string[][]} */
  const lines = [];
  points.forEach((point, index) => {
    if (index === 0 || point[0] - points[index - 1][0] > GAP_MILLIS) {
      lines.push([]);
    }
    lines[lines.length - 1].push(place(point).join(","));
  });
  const [x, y] = place([end, latest]);
  const picture = element(
    "svg",
    { class: `chart ${style}`, viewBox: `-4 -18 ${WIDTH + 8} ${HEIGHT + 36}`, role: "img", "aria-label": `${title}: ${format(latest)} now, ${format(highest)} at most` },
    ...[0, HEIGHT].map((level) => element("line", { x1: "0", x2: String(WIDTH), y1: String(level), y2: String(level) })),
    ...lines.map((line) => element("polyline", { points: line.join(" ") })),
    element("circle", { cx: String(x), cy: String(y), r: "3" }),
    element("text", { x: "0", y: "-6" }, highest ? format(highest) : ""),
    element("text", { x: "0", y: String(HEIGHT + 14) }, `${age(span)} ago`),
    element("text", { x: String(WIDTH), y: String(HEIGHT + 14), "text-anchor": "end" }, "now"),
  );
  return element("div", {}, note("", `${title}: ${format(latest)}`), picture);
}

/** A table's write rate and lake lag, for as long as its page has been open. */
export class Trend {
  /** @type {Sample[]} */
  #samples = [];

  /** @param {Statistics} statistics */
  add({ records_per_second, tiering }) {
    const at = Date.now();
    this.#samples = [...this.#samples.filter((sample) => at - sample.at < KEPT_MILLIS), { at, rate: records_per_second, lag: tiering?.lag_ms ?? null }];
  }

  /** After the first {@link add}. */
  draw() {
    /** @type {[number, number][]} */
    const lags = this.#samples.flatMap(({ at, lag }) => (lag === null ? [] : [[at, lag]]));
    return element(
      "div",
      { class: "charts" },
      chart("Records a second", "log", this.#samples.map(({ at, rate }) => [at, rate]), count),
      ...(lags.length > 0 ? [chart("Lake lag", "lake", lags, age)] : []),
    );
  }
}
