import { overview } from "./overview.js";
import { keepPlace } from "./place.js";
import { tablePage } from "./table.js";

let visit = new AbortController();

/** The parts of the address after the #, or none if they are garbled. */
function route() {
  try {
    return location.hash.split("?")[0].split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

function open() {
  visit.abort();
  visit = new AbortController();
  const [page, database, name] = route();
  const ofTable = page === "tables" && database && name;
  document.title = ofTable ? `${database}.${name} · Firth` : "Firth";
  document.querySelector("main")?.replaceChildren(...(ofTable ? tablePage(database, name, visit.signal) : overview(visit.signal)));
  keepPlace(visit.signal, document.title);
}

addEventListener("hashchange", open);
open();
