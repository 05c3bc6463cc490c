import { get } from "./api.js";
import { Section, age, count, element, moment, note, repeat, size, span, table } from "./view.js";

/** @import { Connector, ConsumerGroup, Rebalance, Statistics, Status, Subscription } from "./api.js" */

/** @param {Status} status */
function servers({ problems, servers }) {
  return [
    ...(problems.length === 0 ? [note("good", "The cluster is healthy.")] : problems.map((problem) => note("bad", problem))),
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

/** @param {{tables: Statistics[], total: number}} statistics */
function tables({ tables, total }) {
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
    ], "No tables."),
    ...(total > tables.length ? [note("faint", `The first ${tables.length} of ${count(total)}. Filter to see the others.`)] : []),
  ];
}

/** @param {Subscription[]} all */
function subscriptions(all) {
  return table(all, [
    ["name", (one) => one.name],
    ["source", (one) => one.source],
    ["created", (one) => moment(one.created_at)],
    ["consumers", (one) => element("span", { title: one.consumers.join(", ") }, count(one.consumers.length)), "number"],
    ["backlog", (one) => count(one.backlog), "number"],
    ["in flight", (one) => count(one.unacknowledged), "number"],
    ["sent/s", (one) => count(one.delivered_per_second), "number"],
    ["acked/s", (one) => count(one.acknowledged_per_second), "number"],
    ["dead letters", (one) => count(one.dead_letters), "number"],
    ["error", (one) => span("bad", one.error)],
  ], "No subscriptions.");
}

/** @param {ConsumerGroup[]} all */
function groups(all) {
  return table(all, [
    ["group", (one) => one.name],
    ["state", (one) => one.state],
    ["topics", (one) => [...new Set(one.partitions.map((partition) => partition.topic))].join(", ")],
    ["members", (one) => element("span", { title: one.members.join(", ") }, count(one.members.length)), "number"],
    ["lag", (one) => count(one.lag), "number"],
  ], "No Kafka consumer groups.");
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
  const serverList = new Section("servers", "Servers");
  const tableList = new Section("tables", "Tables", filter);
  const subscriptionList = new Section("subscriptions", "Subscriptions");
  const groupList = new Section("groups", "Consumer groups");
  const connectorList = new Section("connectors", "Connectors");
  const progress = new Section("rebalance", "Rebalance");

  repeat([serverList, progress], signal, async () => {
    const status = await get(["status"], signal);
    serverList.show(...servers(status));
    progress.show(...rebalance(status.rebalance));
  });
  repeat([tableList], signal, async () => tableList.show(...tables(await get(["statistics"], signal, { matching: filter.value }))));
  repeat([subscriptionList], signal, async () => subscriptionList.show(subscriptions((await get(["subscriptions"], signal)).subscriptions)));
  repeat([groupList], signal, async () => groupList.show(groups((await get(["consumer-groups"], signal)).groups)));
  repeat([connectorList], signal, async () => connectorList.show(connectors((await get(["connectors"], signal)).connectors)));
  return [serverList.node, tableList.node, subscriptionList.node, groupList.node, connectorList.node, progress.node];
}
