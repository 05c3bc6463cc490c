// The answers of the REST routes that the console reads. openapi.json has all their fields.

/**
 * @typedef {{id: number, address: string, alive: boolean, coordinator: boolean, rack: string, tag: string, replicas: number,
 *   leaders: number, stored_bytes: number, disk_free_bytes: number}} Server
 * @typedef {{status: string, moves_done: number, moves: number, goals: string[], started_at: string, error: string}} Rebalance
 * @typedef {{problems: string[], servers: Server[], rebalance: ?Rebalance}} Status
 * @typedef {{format: string, lag_records: number, lag_ms: number, last_round_at: ?string, error: ?string}} Tiering
 * @typedef {{partition: string, index: number, log_start: number, seam: ?number, log_end: number}} Bucket
 * @typedef {{database: string, name: string, keyed: boolean, records: number, records_per_second: number, tiering: ?Tiering,
 *   buckets: Bucket[]}} Statistics
 * @typedef {{name: string, source: string, created_at: string, consumers: string[], backlog: number, unacknowledged: number,
 *   dead_letters: number, delivered_per_second: number, acknowledged_per_second: number, error: string}} Subscription
 * @typedef {{name: string, kind: string, url: string, tables: string[], state: string, server: ?string, rows: number,
 *   lag_ms: ?number, last_error: ?string}} Connector
 * @typedef {{name: string, state: string, members: string[], lag: number, partitions: {topic: string, table: string}[]}} ConsumerGroup
 * @typedef {{name: string, type: string, nullable: boolean, comment: string}} Column
 * @typedef {{columns: Column[], options: Record<string, string>, partitioned_by: string[], comment: string}} Table
 * @typedef {{id: string, change: string, commit_time: string, row: Record<string, unknown>}} LogRecord
 */

const PATIENCE_MILLIS = 40_000;

/**
 * A BIGINT may have more digits than a JavaScript number keeps.
 * @param {string} _
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function exact(_, value, context) {
  const raw = Reflect.get(JSON, "rawJSON");
  return raw && typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? raw(context?.source) : value;
}

/**
 * @param {string[]} path the parts after /v1
 * @param {AbortSignal} signal
 * @param {Record<string, string>} [query]
 * @returns {Promise<any>}
 */
export async function get(path, signal, query = {}) {
  // Relative, for a proxy's prefix, but without the login that the page's own address may have.
  const url = new URL(`v1/${path.map(encodeURIComponent).join("/")}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  const reply = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MILLIS)]) }).catch(() => {
    throw new Error("This node does not answer.");
  });
  const answer = JSON.parse(await reply.text(), exact);
  if (!reply.ok) {
    throw new Error(answer.message);
  }
  return answer;
}
