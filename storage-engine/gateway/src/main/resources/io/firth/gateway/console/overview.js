import { get } from "./api.js";
import { groups, subscriptions } from "./consumers.js";
import { Headline } from "./headline.js";
import { Section, repeat } from "./section.js";
import { age, count, element, moment, note, size, span, table } from "./view.js";

/** @import { Connector, Rebalance, Statistics, Status } from "./api.js" */

/** @param {Status} status */
function servers({ servers }) {
  return [
    table(servers, [
      ["id", (server) => String(server.id)],
      ["address", (server) => server.address],
      ["health", (server) => (server.alive ? span("good", "up") : span("bad", "down"))],
      ["role", (server) => [server.coordinator ? "coordinator" : "", server.tag].filter(Boolean).join(", ")],
      ["rack", (server) => server.rack],
      ["replicas", (server) => count(server.replicas), "number"],
      ["leads", (server) => count(server.leaders), "number"],
      ["stored", (server) => size(server.stored_bytes), "number"],
      ["free", (server) => size(server.disk_free_bytes), "number"],
    ], ""),
  ];
}

/** @param {?Rebalance} run */
function rebalance(run) {
  if (!run) {
    return [note("faint", "There has been no rebalance.")];
  }
  const bar = element("progress", { "aria-label": "Moves done", value: String(run.moves === 0 ? 1 : run.moves_done / run.moves) });
  return [
    note("", bar, `${run.status}: ${run.moves_done} of ${run.moves} moves`),
    note("faint", `${run.goals.join(", ")}, started ${moment(run.started_at)}`),
    ...(run.error ? [note("bad", run.error)] : []),
  ];
}

function firstTable() {
  const port = Number(location.port) - 2;
  const server = port > 0 ? `${location.hostname}:${port}` : "HOST:9410";
  /** @type {(title: string, code: string) => Element[]} */
  const way = (title, code) => [note("faint", title), element("pre", {}, code)];
  return [
    note("", "There are no tables yet, or none that you may read. To make the first:"),
    ...way("From a file in CSV, JSON Lines or Parquet", `bin/firth table load orders.csv --servers ${server}`),
    ...way("With SQL", `bin/firth sql --servers ${server} -e "CREATE TABLE orders AS SELECT 1 AS id, 20 AS total"`),
    ...way("From Python", `firth.connect("${server}").create_table("orders", {"id": "BIGINT"}).write([{"id": 1}])`),
  ];
}

/**
 * @param {{tables: Statistics[], total: number}} statistics
 * @param {string} filter
 */
function tables({ tables, total }, filter) {
  if (total === 0 && filter === "") {
    return firstTable();
  }
  /** @param {Statistics} one */
  const link = (one) => element("a", { href: `#/tables/${encodeURIComponent(one.database)}/${encodeURIComponent(one.name)}` }, `${one.database}.${one.name}`);
  return [
    table(tables, [
      ["table", link],
      ["kind", (one) => (one.keyed ? "keyed" : "log")],
      ["log records", (one) => count(one.records), "number"],
      ["records/s", (one) => count(one.records_per_second), "number"],
      ["lake", (one) => one.tiering?.format ?? span("faint", "none")],
      ["untiered", (one) => (one.tiering ? count(one.tiering.lag_records) : ""), "number"],
      ["lag", (one) => (one.tiering ? age(one.tiering.lag_ms) : ""), "number"],
      ["tiering error", (one) => span("bad", one.tiering?.error ?? "")],
    ], `No table has "${filter}" in its name.`, (one) => `${one.database}.${one.name}`),
    ...(total > tables.length ? [note("faint", `The first ${tables.length} of ${count(total)}. Filter to see the others.`)] : []),
  ];
}

/** @param {Connector[]} all */
function connectors(all) {
  return table(all, [
    ["name", (one) => one.name],
    ["kind", (one) => one.kind],
    ["database", (one) => one.url],
    ["tables", (one) => one.tables.join(", ")],
    ["state", (one) => span(one.state === "RUNNING" ? "good" : one.last_error ? "bad" : "faint", one.state)],
    ["server", (one) => one.server ?? ""],
    ["rows", (one) => count(one.rows), "number"],
    ["lag", (one) => (one.lag_ms === null ? "" : age(one.lag_ms)), "number"],
    ["error", (one) => span("bad", one.last_error ?? "")],
  ], "No connectors.");
}

/** @param {AbortSignal} signal */
export function overview(signal) {
  const filter = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter", ariaLabel: "Filter the tables" });
  filter.value = new URLSearchParams(location.hash.split("?")[1]).get("filter") ?? "";
  const headline = new Headline(signal);
  const tableList = new Section("tables", "Tables", filter);
  const subscriptionList = new Section("subscriptions", "Subscriptions");
  const groupList = new Section("groups", "Consumer groups");
  const connectorList = new Section("connectors", "Connectors");
  const serverList = new Section("servers", "Servers");
  const progress = new Section("rebalance", "Rebalance");

  headline.watch("status", [serverList, progress], (status) => {
    serverList.show(...servers(status));
    progress.show(...rebalance(status.rebalance));
  });
  headline.watch("subscriptions", [subscriptionList], (answer) => subscriptionList.show(subscriptions(answer.subscriptions)));
  headline.watch("connectors", [connectorList], (answer) => connectorList.show(connectors(answer.connectors)));
  repeat([groupList], signal, async () => groupList.show(groups((await get(["consumer-groups"], signal)).groups)));
  const refresh = repeat([tableList], signal, async () => {
    const matching = filter.value.trim();
    tableList.show(...tables(await get(["statistics"], signal, { matching }), matching));
  });
  filter.addEventListener("input", () => {
    history.replaceState(null, "", filter.value ? `#/?${new URLSearchParams({ filter: filter.value })}` : "#/");
    refresh();
  });
  return [headline, tableList, subscriptionList, groupList, connectorList, serverList, progress].map((part) => part.node);
}
