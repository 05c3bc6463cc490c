use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, StructArray};
use arrow_flight::FlightDescriptor;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{Schema, SchemaRef};
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use crate::node::{ARROW, Request};
use crate::write::sendable;
use crate::{Connection, Error, Result, Scan};

const LOOKUP_KEYS: usize = 1000;

/// What a new table is to be.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableDefinition {
    columns: Vec<serde_json::Value>,
    partitioned_by: Vec<String>,
    options: BTreeMap<String, String>,
}

impl TableDefinition {
    /// Each column is a name and a type, which is spelled as in Spark SQL.
    pub fn new<'a>(columns: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        Self {
            columns: columns.into_iter().map(|(name, kind)| json!({ "name": name, "type": kind })).collect(),
            ..Self::default()
        }
    }

    /// Makes it a keyed table.
    pub fn primary_key(self, columns: &[&str]) -> Self {
        self.option("primary.key", &columns.join(","))
    }

    /// Gives it a partition for each value of these columns.
    pub fn partitioned_by(self, columns: &[&str]) -> Self {
        Self { partitioned_by: columns.iter().map(ToString::to_string).collect(), ..self }
    }

    /// Sets a table option, such as `table.datalake.format`.
    pub fn option(mut self, name: &str, value: &str) -> Self {
        self.options.insert(name.to_owned(), value.to_owned());
        self
    }
}

fn split_name(name: &str) -> (&str, &str) {
    name.split_once('.').unwrap_or(("default", name))
}

impl Connection {
    /// Opens `table` or `database.table`.
    pub async fn table(&self, name: &str) -> Result<Table> {
        let descriptor = &FlightDescriptor::new_path(vec![name.to_owned()]);
        let call = self.retrying(|node| async move {
            Ok(node.flight().get_schema(node.signed(descriptor.clone())).await?.into_inner())
        });
        let schema = Arc::new(Schema::try_from(&call.await?)?);
        Ok(Table { connection: self.clone(), name: name.to_owned(), schema })
    }

    /// If an answer is lost on the way, this may fail with `TABLE_EXISTS` for the table that it has made.
    pub async fn create_table(&self, name: &str, definition: &TableDefinition) -> Result<Table> {
        let (database, table) = split_name(name);
        let TableDefinition { columns, partitioned_by, options } = definition;
        let body = json!({
            "database": database, "name": table, "columns": columns, "partitioned_by": partitioned_by, "options": options,
        });
        self.send(&Request::new(Method::POST, &["tables"]).with_json(&body)).await?;
        self.table(name).await
    }
}

/// A table by its name.
#[derive(Clone, Debug)]
pub struct Table {
    pub(crate) connection: Connection,
    pub(crate) name: String,
    schema: SchemaRef,
}

impl Table {
    /// As it was when the table was opened.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// Of all rows and columns, from the lake and the log.
    pub fn scan(&self) -> Scan {
        Scan::new(self.connection.clone(), self.name.clone())
    }

    pub(crate) fn request(&self, method: Method, action: &[&str]) -> Request {
        let (database, table) = split_name(&self.name);
        Request::new(method, &[&["tables", database, table], action].concat())
    }

    /// Brings the lake up to date now, and returns the number of rows that that took.
    pub async fn tier(&self) -> Result<u64> {
        #[derive(Deserialize)]
        struct Round {
            rows: u64,
        }
        let answer = self.connection.send(&Request { time: None, ..self.request(Method::POST, &["tier"]) }).await?;
        Ok(serde_json::from_slice::<Round>(&answer)?.rows)
    }

    /// The current row of each primary key, in their order. It is null if the table lacks the key.
    pub async fn lookup(&self, keys: &RecordBatch) -> Result<StructArray> {
        let (keys, mut found, mut first, mut step) = (sendable(keys)?, Vec::new(), 0, LOOKUP_KEYS);
        while found.is_empty() || first < keys.num_rows() {
            let count = step.min(keys.num_rows() - first);
            let mut body = StreamWriter::try_new(Vec::new(), &keys.schema())?;
            body.write(&keys.slice(first, count))?;
            let body = Some((ARROW, body.into_inner()?.into()));
            match self.ask_for_arrow(Request { body, ..self.request(Method::POST, &["lookup"]) }).await {
                Ok(rows) => {
                    found.push(rows.column(0).clone());
                    first += count;
                }
                Err(failure) if failure.code() == "LIMIT_EXCEEDED" && count > 1 => step = count / 2,
                Err(failure) => return Err(failure),
            }
        }
        Ok(arrow_select::concat::concat(&found.iter().map(AsRef::as_ref).collect::<Vec<_>>())?.as_struct().clone())
    }

    pub(crate) async fn ask_for_arrow(&self, request: Request) -> Result<RecordBatch> {
        let answer = self.connection.send(&Request { accept: ARROW, ..request }).await?;
        let batch = StreamReader::try_new(answer.as_ref(), None)?.next();
        Ok(batch.ok_or_else(|| Error::new("INTERNAL", "An answer has no batch."))??)
    }
}
