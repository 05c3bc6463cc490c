use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_flight::encode::FlightDataEncoderBuilder;
use arrow_flight::{FlightData, FlightDescriptor};
use arrow_schema::{DataType, Field, FieldRef, Schema};
use futures::{TryStreamExt, stream};
use serde_json::json;

use crate::{Error, Result, Table};

/// A server takes 16 MiB.
const MESSAGE_BYTES: usize = 4 << 20;

impl Table {
    /// Appends or upserts all of the rows or none. Values are cast where that loses nothing. In a keyed table, a column
    /// that the batches lack keeps its values.
    ///
    /// It is never made twice. If it fails with `OUTCOME_UNKNOWN`, it may have been made once.
    pub async fn write(&self, batches: &[RecordBatch]) -> Result<()> {
        self.put(batches, false).await
    }

    /// Deletes the rows with these primary keys, in one commit.
    pub async fn delete(&self, keys: &[RecordBatch]) -> Result<()> {
        self.put(keys, true).await
    }

    async fn put(&self, batches: &[RecordBatch], delete: bool) -> Result<()> {
        let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
        if batches.iter().any(|batch| batch.schema().fields() != batches[0].schema().fields()) {
            return Err(Error::invalid("The batches of a write must have one schema."));
        }
        if rows == 0 {
            return Ok(());
        }
        let key = uuid::Uuid::new_v4().to_string();
        let command = json!({ "table": self.name, "delete": delete, "rows": rows, "idempotency_key": key });
        let mut parts = Vec::new();
        for batch in batches {
            halve(sendable(batch)?, &mut parts)?;
        }
        // Encoded once, since a repeat must have the same bytes.
        let messages: &Vec<FlightData> = &FlightDataEncoderBuilder::new()
            .with_flight_descriptor(Some(FlightDescriptor::new_cmd(command.to_string())))
            .with_max_flight_data_size(usize::MAX)
            .build(stream::iter(parts.into_iter().map(Ok)))
            .try_collect()
            .await?;
        let outcome = self.connection.retrying(|node| async move {
            let mut results = node.flight().do_put(node.signed(stream::iter(messages.clone()))).await?.into_inner();
            results.message().await?.ok_or_else(|| Error::new("UNAVAILABLE", "The server has not confirmed the write."))
        });
        match outcome.await {
            Err(failure) if failure.may_pass() => Err(Error::new("OUTCOME_UNKNOWN", failure)),
            other => other.map(drop),
        }
    }
}

/// By the bytes that each half has, since one row may be far larger than the others.
fn halve(batch: RecordBatch, parts: &mut Vec<RecordBatch>) -> Result<()> {
    let bytes =
        batch.columns().iter().map(|column| column.to_data().get_slice_memory_size()).sum::<Result<usize, _>>()?;
    let half = batch.num_rows() / 2;
    if half == 0 || bytes <= MESSAGE_BYTES {
        parts.push(batch);
        return Ok(());
    }
    // Copied, since a slice of a list counts all of the list's elements.
    for range in [0..half, half..batch.num_rows()] {
        let places = arrow_array::UInt64Array::from_iter_values(range.map(|row| row as u64));
        halve(arrow_select::take::take_record_batch(&batch, &places)?, parts)?;
    }
    Ok(())
}

/// The same values without dictionaries or views, which servers do not read.
pub(crate) fn sendable(batch: &RecordBatch) -> Result<RecordBatch> {
    let fields: Vec<FieldRef> = batch.schema().fields().iter().map(decoded_field).collect();
    let columns =
        batch.columns().iter().zip(&fields).map(|(column, field)| arrow_cast::cast(column, field.data_type()));
    let columns = columns.collect::<Result<_, _>>()?;
    Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?)
}

fn decoded_field(field: &FieldRef) -> FieldRef {
    Arc::new(Field::new(field.name(), decoded(field.data_type()), field.is_nullable()))
}

fn decoded(kind: &DataType) -> DataType {
    match kind {
        DataType::Dictionary(_, values) => decoded(values),
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView | DataType::FixedSizeBinary(_) => DataType::Binary,
        DataType::List(element) | DataType::LargeList(element) => DataType::List(decoded_field(element)),
        DataType::Map(entry, sorted) => DataType::Map(decoded_field(entry), *sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(decoded_field).collect()),
        other => other.clone(),
    }
}
