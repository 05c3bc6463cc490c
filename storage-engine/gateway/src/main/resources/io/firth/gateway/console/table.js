import { get } from "./api.js";
import { buckets } from "./buckets.js";
import { Trend } from "./chart.js";
import { groups, subscriptions } from "./consumers.js";
import { Headline } from "./headline.js";
import { NewestRows } from "./rows.js";
import { Section, repeat } from "./section.js";
import { age, count, element, moment, note, table } from "./view.js";

/** @import { Commit, ConsumerGroup, Statistics, Subscription, Table } from "./api.js" */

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

/** @param {Table} described */
function schema({ columns, options, partitioned_by, comment }) {
  const facts = [comment, options["primary.key"] ? `Its key is ${options["primary.key"]}.` : "", partitioned_by.length > 0 ? `Partitioned by ${partitioned_by.join(", ")}.` : ""];
  return [
    ...facts.filter(Boolean).map((fact) => note("", fact)),
    table(columns, [
      ["column", (column) => column.name, "value"],
      ["type", (column) => column.type + (column.nullable ? "" : " NOT NULL"), "value"],
      ["comment", (column) => column.comment],
    ], ""),
  ];
}

/** @param {Table} described */
function settings({ options }) {
  return table(Object.entries(options), [["option", ([name]) => name, "value"], ["value", ([, value]) => value, "value"]], "All options have their defaults.");
}

/** @param {Commit[]} commits */
function history(commits) {
  return table(commits, [
    ["version", (commit) => String(commit.version), "number"],
    ["time", (commit) => moment(commit.timestamp)],
    ["operation", (commit) => commit.operation],
    ["by", (commit) => commit.principal ?? ""],
    ["written", (commit) => count(commit.rows_written), "number"],
    ["deleted", (commit) => (commit.rows_deleted === null ? "all before" : count(commit.rows_deleted)), "number"],
  ], "No commit is remembered.", (commit) => String(commit.version));
}

/**
 * @param {string} database
 * @param {string} name
 * @param {AbortSignal} signal
 */
export function tablePage(database, name, signal) {
  const path = ["tables", database, name];
  const whole = `${database}.${name}`.toLowerCase();
  const headline = new Headline(signal);
  const columns = new Section("schema", "Schema");
  const newest = new NewestRows(path, signal);
  const rates = new Section("activity", "Activity");
  const subscribed = new Section("subscriptions", "Subscriptions");
  const consuming = new Section("groups", "Consumer groups");
  const commits = new Section("history", "History");
  const places = new Section("buckets", "Buckets");
  const options = new Section("options", "Options");
  let trend = new Trend();
  let createdAt = "";

  repeat([columns, options, newest.section], signal, async () => {
    /** @type {Table} */
    const described = await get(path, signal);
    if (createdAt && createdAt !== described.created_at) {
      trend = new Trend();
      newest.forget();
      [rates, commits, places].forEach((section) => section.clear());
    }
    createdAt = described.created_at;
    columns.show(...schema(described));
    options.show(settings(described));
    await newest.refresh(described).catch((failure) => newest.section.fail(failure));
  });
  repeat([rates, places], signal, async () => {
    const statistics = await get([...path, "statistics"], signal);
    trend.add(statistics);
    rates.show(...activity(statistics), trend.draw());
    places.show(...buckets(statistics.buckets));
  });
  repeat([commits], signal, async () => commits.show(history((await get([...path, "history"], signal)).versions)));
  repeat([consuming], signal, async () => {
    /** @type {ConsumerGroup[]} */
    const all = (await get(["consumer-groups"], signal)).groups;
    consuming.show(groups(all.filter((group) => group.partitions.some((partition) => partition.table === whole))));
  });
  headline.watch("status");
  headline.watch("connectors");
  headline.watch("subscriptions", [subscribed], (/** @type {{subscriptions: Subscription[]}} */ answer) =>
    subscribed.show(subscriptions(answer.subscriptions.filter((one) => one.source.split("$")[0] === whole))),
  );
  const parts = [columns, newest.section, rates, subscribed, consuming, commits, places, options];
  return [headline.node, element("h1", {}, `${database}.${name}`), ...parts.map((part) => part.node)];
}
