import { Refusal, address, get } from "./api.js";
import { FRESH_MILLIS, everySecond, repeat } from "./section.js";
import { element, moment, note, patch } from "./view.js";

/** @import { Connector, Status, Subscription } from "./api.js" */
/** @import { Section } from "./section.js" */

const HEARTBEAT_MILLIS = 3000;
const SHOWN_PROBLEMS = 5;

/** For each route that tells of health, the problems in its answer. */
const SOURCES = {
  /** @param {Status} status */
  status: ({ problems }) => problems,
  /** @param {{connectors: Connector[]}} answer */
  connectors: ({ connectors }) =>
    connectors.filter((one) => ["FAILED", "RETRYING"].includes(one.state)).map((one) => `The connector ${one.name} is failing: ${one.last_error}`),
  /** @param {{subscriptions: Subscription[]}} answer */
  subscriptions: ({ subscriptions }) => subscriptions.filter((one) => one.error).map((one) => `The subscription ${one.name}: ${one.error}`),
};

/** @typedef {keyof typeof SOURCES} Source */

/** Names whatever is failing. It calls the cluster healthy only while it has just been told so. */
export class Headline {
  node = element("div", { id: "headline", role: "status" });
  /** @type {Map<string, {at: number, problems: string[], denied: boolean}>} */
  #reports = new Map();
  #openedAt = Date.now();
  #heardAt = 0;
  #isSilent = false;
  #signal;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.#signal = signal;
    repeat([], signal, async () => {
      const beat = AbortSignal.any([signal, AbortSignal.timeout(HEARTBEAT_MILLIS)]);
      this.#isSilent = await fetch(address("health"), { signal: beat }).then(() => false, () => true);
      this.#heardAt = this.#isSilent ? this.#heardAt : Date.now();
      this.#draw();
    });
    everySecond(signal, () => this.#draw());
    this.#draw();
  }

  /**
   * Each page calls it once for each source.
   * @param {Source} source
   * @param {Section[]} [sections] those that show its answers too
   * @param {(answer: any) => void} [show]
   */
  watch(source, sections = [], show = () => {}) {
    repeat(sections, this.#signal, async () => {
      try {
        const answer = await get([source], this.#signal);
        this.#reports.set(source, { at: Date.now(), problems: SOURCES[source](answer), denied: false });
        show(answer);
      } catch (failure) {
        const denied = failure instanceof Refusal && failure.status === 403;
        const reason = failure instanceof Error ? failure.message : failure;
        this.#reports.set(source, { at: Date.now(), problems: denied ? [] : [`The ${source} cannot be read. ${reason}`], denied });
        throw failure;
      } finally {
        this.#draw();
      }
    });
  }

  /** @returns {[style: string, lines: string[]]} */
  #verdict() {
    if (this.#isSilent) {
      return ["bad", [`This node does not answer.${this.#heardAt ? ` It last did at ${moment(new Date(this.#heardAt).toISOString())}.` : ""}`]];
    }
    const late = Object.keys(SOURCES).filter((source) => Date.now() - (this.#reports.get(source)?.at ?? this.#openedAt) > FRESH_MILLIS);
    const problems = [...this.#reports.values()].flatMap((report) => report.problems);
    problems.push(...(late.length > 0 ? [`The cluster is slow to give its ${late.join(" and ")}.`] : []));
    if (problems.length > 0) {
      return ["bad", problems];
    }
    if (this.#reports.size < Object.keys(SOURCES).length) {
      return ["faint", ["Asking the cluster…"]];
    }
    if (this.#reports.get("status")?.denied) {
      return ["faint", ["The cluster's health needs the read grant on the cluster."]];
    }
    return ["good", [this.#reports.get("connectors")?.denied ? "The servers and tables are healthy." : "The cluster is healthy."]];
  }

  #draw() {
    const [style, lines] = this.#verdict();
    const notes = lines.map((line) => note("lines", line));
    const more = notes.splice(SHOWN_PROBLEMS);
    const folded = more.length > 0 ? [element("details", {}, element("summary", {}, `And ${more.length} more.`), ...more)] : [];
    patch(this.node, element("div", { id: "headline", role: "status", class: style }, ...notes, ...folded));
  }
}
