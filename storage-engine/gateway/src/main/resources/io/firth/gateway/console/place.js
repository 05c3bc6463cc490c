// Brings the reader back to where they were on a page, after Back or a reload. The browser cannot, since the content comes later.

/** @typedef {{top: number, boxes: Record<string, number>, focus: string}} Place */

const boxes = () => [...document.querySelectorAll("section .box")];

/** @type {(box: Element) => string} */
const nameOf = (box) => box.closest("section")?.id ?? "";

/** @type {(control: ?Element) => string} */
const labelOf = (control) => control?.getAttribute("href") ?? control?.getAttribute("aria-label") ?? "";

/** @param {Place} place */
function goTo({ top, boxes: tops, focus }) {
  boxes().forEach((box) => box.scrollTo({ top: tops[nameOf(box)] ?? 0 }));
  const control = [...document.querySelectorAll("main a, main input")].find((one) => focus && labelOf(one) === focus);
  if (control instanceof HTMLElement) {
    control.focus({ preventScroll: true });
  }
  scrollTo({ top });
}

/**
 * @param {AbortSignal} signal ends the visit
 * @param {string} page
 */
export function keepPlace(signal, page) {
  const key = `firth ${page}`;
  /** @type {?Place} */
  let wanted = JSON.parse(sessionStorage.getItem(key) ?? "null");
  const save = () => {
    const tops = Object.fromEntries(boxes().map((box) => [nameOf(box), box.scrollTop]));
    sessionStorage.setItem(key, JSON.stringify({ top: scrollY, boxes: tops, focus: labelOf(document.activeElement) }));
  };
  history.scrollRestoration = "manual";
  scrollTo({ top: 0 });
  addEventListener("filled", () => wanted && goTo(wanted), { signal });
  ["wheel", "touchstart", "keydown", "pointerdown"].forEach((move) => addEventListener(move, () => (wanted = null), { signal }));
  addEventListener("pagehide", save, { signal });
  signal.addEventListener("abort", save);
}
