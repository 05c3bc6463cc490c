use std::sync::Arc;

use arrow_schema::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::TryStreamExt;
use reqwest::Method;
use serde::Deserialize;

use super::filters::{Comparable, translate};
use crate::{Connection, Error, Plan, Scan, Split, Table};

/// One table. Each scan of it is frozen when its query is planned, and has a partition for each split.
#[derive(Debug)]
pub struct Provider {
    table: Table,
    scan: Scan,
    comparable: Comparable,
}

impl Provider {
    /// It reads the lake and the log.
    pub async fn new(table: Table) -> crate::Result<Self> {
        #[derive(Deserialize)]
        struct Column {
            name: String,
            r#type: String,
        }
        #[derive(Deserialize)]
        struct Described {
            columns: Vec<Column>,
        }
        let described: Described =
            serde_json::from_slice(&table.connection.send(&table.request(Method::GET, &[])).await?)?;
        let mut comparable: Comparable =
            table.schema().fields().iter().map(|field| (field.name().clone(), field.data_type().clone())).collect();
        for collated in described.columns.iter().filter(|column| column.r#type.to_uppercase().contains("COLLATE")) {
            comparable.remove(&collated.name);
        }
        Ok(Self { scan: table.scan(), table, comparable })
    }

    /// It reads the lake alone.
    pub fn lake_only(self) -> Self {
        Self { scan: self.scan.lake_only(), ..self }
    }
}

#[async_trait]
impl TableProvider for Provider {
    fn schema(&self) -> SchemaRef {
        self.table.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter| {
            translate(filter, &self.comparable)
                .map_or(TableProviderFilterPushDown::Unsupported, |_| TableProviderFilterPushDown::Exact)
        };
        Ok(filters.iter().copied().map(support).collect())
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let wanted =
            projection.map_or_else(|| Ok(self.schema()), |places| self.schema().project(places).map(Arc::new))?;
        let mut scan = self.scan.select(wanted.fields().iter().map(|field| field.name()));
        for condition in filters {
            let unknown = || Error::new("UNSUPPORTED", format!("Firth cannot apply the filter {condition}."));
            scan = scan.filter(translate(condition, &self.comparable).ok_or_else(unknown)?);
        }
        if let Some(rows) = limit {
            scan = scan.limit_per_split(rows as u64);
        }
        let held = Arc::new(Held(scan.plan().await?));
        if held.0.schema() != wanted {
            return Err(Error::new(
                "COLUMNS_CHANGED",
                format!("The columns of {} have changed. Open it again.", self.table.name),
            )
            .into());
        }
        let partition = |split: &Split| -> Arc<dyn PartitionStream> {
            Arc::new(Partition {
                connection: self.table.connection.clone(),
                schema: wanted.clone(),
                split: split.clone(),
                held: held.clone(),
            })
        };
        let partitions: Vec<_> = held.0.splits().iter().map(partition).collect();
        if partitions.is_empty() {
            return Ok(Arc::new(EmptyExec::new(wanted)));
        }
        Ok(Arc::new(StreamingTableExec::try_new(wanted, partitions, None, [], false, limit)?))
    }
}

/// Closes a plan once its query is gone.
#[derive(Debug)]
struct Held(Plan);

impl Drop for Held {
    fn drop(&mut self) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(self.0.clone().close());
        }
    }
}

#[derive(Debug)]
struct Partition {
    connection: Connection,
    schema: SchemaRef,
    split: Split,
    held: Arc<Held>,
}

impl PartitionStream for Partition {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        // A stream may outlive the physical plan that it came from.
        let held = self.held.clone();
        let batches = self.connection.read(&self.split).map_err(move |failure| {
            let _ = &held;
            failure.into()
        });
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches))
    }
}
