import { count, element, moment, span, table } from "./view.js";

/** @import { ConsumerGroup, Subscription } from "./api.js" */

/** @param {Subscription[]} all */
export function subscriptions(all) {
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
export function groups(all) {
  return table(all, [
    ["group", (one) => one.name],
    ["state", (one) => one.state],
    ["topics", (one) => [...new Set(one.partitions.map((partition) => partition.topic))].join(", ")],
    ["members", (one) => element("span", { title: one.members.join(", ") }, count(one.members.length)), "number"],
    ["lag", (one) => count(one.lag), "number"],
  ], "No Kafka consumer groups.");
}
