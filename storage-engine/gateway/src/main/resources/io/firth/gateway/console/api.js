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
 * @typedef {{version: number, timestamp: string, operation: string, principal: ?string, rows_written: number, rows_deleted: ?number}} Commit
 * @typedef {{created_at: string, columns: Column[], options: Record<string, string>, partitioned_by: string[], comment: string}} Table
 * @typedef {{id: string, change: string, commit_time: string, row: Record<string, unknown>}} LogRecord
 */

const PATIENCE_MILLIS = 40_000;

/** The node has answered, with this HTTP status. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Keeps each number as it was written. JavaScript would round one with many digits, and drop the sign of -0.0.
 * @param {string} _
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function asWritten(_, value, context) {
  if (typeof value !== "number") {
    return value;
  }
  if (!context?.source) {
    throw new Error("This browser is too old to show numbers exactly.");
  }
  return Reflect.get(JSON, "rawJSON")(context.source);
}

/**
 * Relative, for a proxy's prefix, but without the login that the page's own address may have.
 * @param {string} path
 */
export const address = (path) => new URL(path, location.origin + location.pathname);

/**
 * @param {string[]} path the parts after /v1
 * @param {AbortSignal} signal
 * @param {Record<string, string>} [query]
 * @param {typeof asWritten} [reviver]
 * @returns {Promise<any>}
 */
export async function get(path, signal, query = {}, reviver = undefined) {
  const url = address(`v1/${path.map(encodeURIComponent).join("/")}?${String(new URLSearchParams(query)).replaceAll("+", "%20")}`);
  const { status, text } = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MILLIS)]) })
    .then(async (reply) => ({ status: reply.status, text: await reply.text() }))
    .catch(() => {
      throw new Error("This node does not answer.");
    });
  if (status !== 200) {
    throw new Refusal(text.startsWith("{") ? JSON.parse(text).message : `The answer has the status ${status}.`, status);
  }
  return JSON.parse(text, reviver);
}

/** @type {(path: string[], signal: AbortSignal, query: Record<string, string>) => Promise<any>} */
export const getRows = (path, signal, query) => get(path, signal, query, asWritten);
