use std::sync::Arc;

use arrow_flight::{Action, FlightDescriptor};
use arrow_schema::SchemaRef;
use futures::{StreamExt, stream};
use serde::Deserialize;
use serde_json::json;

use crate::{Batches, Connection, Cursor, Filter, Result, Split};

/// A node reads as many by default.
const SPLITS_AT_ONCE: usize = 4;

/// Says what to read. Each method returns a refined scan, and leaves this one as it is.
#[derive(Clone, Debug)]
#[must_use]
pub struct Scan {
    connection: Connection,
    table: String,
    columns: Option<Vec<String>>,
    filter: Option<Filter>,
    limit: Option<u64>,
    lake_only: bool,
}

impl Scan {
    pub(crate) fn new(connection: Connection, table: String) -> Self {
        Self { connection, table, columns: None, filter: None, limit: None, lake_only: false }
    }

    /// Reads only these columns, in this order.
    pub fn select(&self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { columns: Some(columns.into_iter().map(Into::into).collect()), ..self.clone() }
    }

    /// Keeps exactly the rows that match this and any earlier filter.
    pub fn filter(&self, filter: Filter) -> Self {
        Self { filter: self.filter.iter().cloned().chain([filter]).reduce(Filter::and), ..self.clone() }
    }

    /// Each split ends after this many rows.
    pub fn limit_per_split(&self, rows: u64) -> Self {
        Self { limit: Some(rows.min(i64::MAX as u64)), ..self.clone() }
    }

    /// Reads the last lake snapshot, and leaves out the log after it.
    pub fn lake_only(&self) -> Self {
        Self { lake_only: true, ..self.clone() }
    }

    /// Freezes the table as it is now.
    pub async fn plan(&self) -> Result<Plan> {
        #[derive(Deserialize)]
        struct Notes {
            cursor: Cursor,
        }
        let filter = self.filter.as_ref().map(|filter| &filter.0);
        let command = json!({
            "table": self.table, "columns": self.columns, "filter": filter, "limit": self.limit, "lake_only": self.lake_only,
        });
        let descriptor = &FlightDescriptor::new_cmd(command.to_string());
        let call = self.connection.retrying(|node| async move {
            Ok(node.flight().get_flight_info(node.signed(descriptor.clone())).await?.into_inner())
        });
        let info = call.await?;
        Ok(Plan {
            connection: self.connection.clone(),
            splits: info.endpoint.iter().map(Split::of).collect::<Result<_>>()?,
            cursor: serde_json::from_slice::<Notes>(&info.app_metadata).ok().map(|notes| notes.cursor),
            schema: Arc::new(info.try_decode_schema()?),
        })
    }
}

/// A table frozen at one moment. Its splits give the same rows wherever and whenever they are read, until it is closed
/// or none has been read for ten minutes.
#[derive(Clone, Debug)]
pub struct Plan {
    connection: Connection,
    schema: SchemaRef,
    splits: Vec<Split>,
    cursor: Option<Cursor>,
}

impl Plan {
    /// Of its batches.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// Together they have each row once.
    pub fn splits(&self) -> &[Split] {
        &self.splits
    }

    /// Follow the table from here to get exactly the changes after these rows. A plan with a filter, or of the lake
    /// alone, has none.
    pub fn cursor(&self) -> Option<&Cursor> {
        self.cursor.as_ref()
    }

    /// The rows of all splits, several at a time and in no fixed order.
    pub fn read(&self) -> Batches {
        let connection = self.connection.clone();
        stream::iter(self.splits.clone())
            .flat_map_unordered(SPLITS_AT_ONCE, move |split| connection.read(&split))
            .boxed()
    }

    /// Lets retention go on. If no server answers, the plan lapses instead.
    pub async fn close(self) {
        if let Some(split) = self.splits.first() {
            let node = self.connection.attempts().node();
            if let Ok(results) = node.flight().do_action(node.signed(Action::new("release", split.ticket()))).await {
                let _ = results.into_inner().message().await;
            }
        }
    }
}
