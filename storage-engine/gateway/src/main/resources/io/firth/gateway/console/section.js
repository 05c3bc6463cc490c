import { Refusal } from "./api.js";
import { element, moment, note, patch } from "./view.js";

/** @import { Content } from "./view.js" */

/** What is older is marked as such. */
export const FRESH_MILLIS = 6000;

/** A titled part of the page. When it cannot be refreshed, it keeps what it showed, and says how old that is. */
export class Section {
  #content = element("div", {}, note("faint", "Loading…"));
  #warning = element("div", { role: "alert" });
  #shownAt = 0;
  #failure = "";

  /**
   * @param {string} id
   * @param {string} title
   * @param {...Content} controls
   */
  constructor(id, title, ...controls) {
    const heading = element("div", { class: "heading" }, element("h2", {}, title), ...controls);
    this.node = element("section", { id }, heading, this.#warning, this.#content);
  }

  /** @param {...Content} children */
  show(...children) {
    const isFirst = this.#shownAt === 0;
    this.#shownAt = Date.now();
    this.#failure = "";
    patch(this.#content, element("div", {}, ...children));
    this.markAge();
    if (isFirst) {
      this.node.dispatchEvent(new Event("filled", { bubbles: true }));
    }
  }

  /** @param {unknown} failure */
  fail(failure) {
    this.#failure = failure instanceof Error ? failure.message : String(failure);
    // What is gone, or is no longer the reader's to see, is not merely old.
    if (this.#shownAt === 0 || (failure instanceof Refusal && failure.status < 429)) {
      this.clear();
    }
    this.markAge();
  }

  clear() {
    this.#shownAt = 0;
    this.#content.replaceChildren();
  }

  markAge() {
    const isOld = this.#shownAt > 0 && (this.#failure !== "" || Date.now() - this.#shownAt > FRESH_MILLIS);
    const words = [this.#failure, isOld ? `This is as of ${moment(new Date(this.#shownAt).toISOString())}.` : ""].join(" ").trim();
    this.node.classList.toggle("old", isOld);
    patch(this.#warning, element("div", { role: "alert" }, ...(words ? [note("bad", words)] : [])));
  }
}

/**
 * @param {AbortSignal} signal
 * @param {() => void} action
 */
export function everySecond(signal, action) {
  const timer = setInterval(action, 1000);
  signal.addEventListener("abort", () => clearInterval(timer));
}

/**
 * Repeats a step until the reader leaves the page, and rests while the tab is hidden.
 * @param {Pick<Section, "fail" | "markAge">[]} sections those that it fills
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} step
 * @returns {() => void} runs the step again as soon as it can
 */
export function repeat(sections, signal, step) {
  let wake = () => {};
  everySecond(signal, () => sections.forEach((section) => section.markAge()));
  document.addEventListener("visibilitychange", () => wake(), { signal });
  (async () => {
    while (!signal.aborted) {
      const woken = new Promise((resolve) => (wake = () => resolve(true)));
      if (!document.hidden) {
        await step().catch((failure) => sections.forEach((section) => section.fail(failure)));
      }
      await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, 2000))]);
    }
  })();
  return () => wake();
}
