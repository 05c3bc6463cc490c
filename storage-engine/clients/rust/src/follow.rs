use std::time::{Duration, SystemTime, UNIX_EPOCH};

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, StringArray, TimestampMicrosecondArray};
use futures::{Stream, stream};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::node::Request;
use crate::{Result, Table};

const LONGEST_WAIT: Duration = Duration::from_secs(20);
const PAGE_RECORDS: u32 = 10_000;

/// A place in a table's log, which can be stored. It does not keep the log from expiring.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor(pub String);

/// Where a follower begins.
#[derive(Clone, Debug)]
pub enum Start {
    /// At the oldest record that the log has.
    Earliest,
    /// After all that has been written.
    Latest,
    /// At the first record from a time on.
    At(SystemTime),
    /// After some [`Changes`], or after the rows of a [`Plan`](crate::Plan).
    After(Cursor),
}

/// Some records of the log, and the place after them.
#[derive(Clone, Debug)]
pub struct Changes {
    /// With the table's columns. For a delete, the row as it was.
    pub rows: RecordBatch,
    /// For each row: `insert`, `update_after` or `delete`.
    pub kinds: StringArray,
    /// For each row, when it was committed.
    pub times: TimestampMicrosecondArray,
    /// Where to go on.
    pub cursor: Cursor,
}

/// Gives each change once, and each key's in order.
#[derive(Debug)]
pub struct Follower {
    table: Table,
    cursor: Cursor,
    waiting: Option<Changes>,
}

impl Table {
    /// The follower's place is fixed when this returns.
    pub async fn follow(&self, start: Start) -> Result<Follower> {
        let from = match start {
            Start::After(cursor) => return Ok(Follower { table: self.clone(), cursor, waiting: None }),
            Start::Earliest => "earliest".to_owned(),
            Start::Latest => "latest".to_owned(),
            Start::At(time) => format!("{:012}", time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis()),
        };
        let query = vec![("from", from), ("wait", "0".to_owned())];
        let (cursor, waiting) =
            page(&self.ask_for_arrow(Request { query, ..self.request(Method::GET, &["tail"]) }).await?);
        Ok(Follower { table: self.clone(), cursor, waiting })
    }
}

impl Follower {
    /// The next changes, or none if none has come within the time, which is 20 seconds at most. Cancelling it loses nothing.
    pub async fn poll(&mut self, wait: Duration) -> Result<Option<Changes>> {
        if self.waiting.is_none() {
            let query = vec![
                ("wait", format!("{}ms", wait.min(LONGEST_WAIT).as_millis())),
                ("limit", PAGE_RECORDS.to_string()),
            ];
            let request = Request { query, ..self.table.request(Method::POST, &["tail"]) };
            (self.cursor, self.waiting) =
                page(&self.table.ask_for_arrow(request.with_json(&json!({ "cursor": self.cursor }))).await?);
        }
        Ok(self.waiting.take())
    }

    /// It ends only with a failure.
    pub fn into_stream(self) -> impl Stream<Item = Result<Changes>> + Send {
        stream::try_unfold(self, |mut follower| async move {
            loop {
                if let Some(changes) = follower.poll(LONGEST_WAIT).await? {
                    return Ok(Some((changes, follower)));
                }
            }
        })
    }
}

fn page(records: &RecordBatch) -> (Cursor, Option<Changes>) {
    let cursor = Cursor(records.schema().metadata().get("cursor").cloned().unwrap_or_default());
    let changes = records.column_by_name("row").map(|rows| Changes {
        rows: rows.as_struct().into(),
        kinds: records["change"].as_string().clone(),
        times: records["commit_time"].as_primitive().clone(),
        cursor: cursor.clone(),
    });
    (cursor, changes)
}
