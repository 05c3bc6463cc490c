use arrow_array::RecordBatch;
use arrow_flight::decode::FlightRecordBatchStream;
use arrow_flight::{FlightEndpoint, Ticket};
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use crate::node::Node;
use crate::{Connection, Error, Result};

/// A kind of thing, and its version.
const FRAME: &[u8] = b"FRSP\x01";

/// Rows as they arrive. No batch is empty.
pub type Batches = BoxStream<'static, Result<RecordBatch>>;

/// A part of a plan that can be read by itself, in any process and from any server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Vec<u8>", try_from = "Vec<u8>")]
pub struct Split {
    ticket: Bytes,
    rows: u64,
    /// Whether its rows come in the same order each time.
    ordered: bool,
}

impl Split {
    pub(crate) fn of(endpoint: &FlightEndpoint) -> Result<Self> {
        #[derive(Deserialize)]
        struct Notes {
            rows: i64,
            ordered: bool,
        }
        let Notes { rows, ordered } = serde_json::from_slice(&endpoint.app_metadata)?;
        Ok(Self {
            ticket: endpoint.ticket.clone().unwrap_or_default().ticket,
            rows: rows.try_into().unwrap_or(0),
            ordered,
        })
    }

    pub(crate) fn ticket(&self) -> Bytes {
        self.ticket.clone()
    }

    /// An estimate, before the filter.
    pub fn estimated_rows(&self) -> u64 {
        self.rows
    }

    /// In a versioned form, for [`Split::from_bytes`].
    pub fn to_bytes(&self) -> Vec<u8> {
        [FRAME, &self.rows.to_le_bytes(), &[self.ordered.into()], &self.ticket].concat()
    }

    /// Reads what [`Split::to_bytes`] wrote. The servers notice any change to what it reads.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let parts = bytes.strip_prefix(FRAME).and_then(<[u8]>::split_first_chunk);
        let Some((rows, [ordered, ticket @ ..])) = parts else {
            return Err(Error::invalid("The bytes are not a split of this release."));
        };
        Ok(Self { ticket: Bytes::copy_from_slice(ticket), rows: u64::from_le_bytes(*rows), ordered: *ordered == 1 })
    }
}

impl From<Split> for Vec<u8> {
    fn from(split: Split) -> Self {
        split.to_bytes()
    }
}

impl TryFrom<Vec<u8>> for Split {
    type Error = Error;

    fn try_from(bytes: Vec<u8>) -> Result<Self> {
        Self::from_bytes(&bytes)
    }
}

impl Connection {
    /// Reads a split of any table. After a server fails it goes on at another, unless it has already given rows of a
    /// keyed table without a lake. Those come in no fixed order, so the caller must then read the split anew.
    pub fn read(&self, split: &Split) -> Batches {
        let (mut attempts, split) = (self.attempts(), split.clone());
        let batches = async_stream::try_stream! {
            let mut given = 0;
            'attempts: loop {
                let (mut batches, mut skip) = (open(&attempts.node(), &split).await, given);
                let failure = loop {
                    match batches.next().await {
                        None => break 'attempts,
                        Some(Err(failure)) => break failure,
                        Some(Ok(batch)) if batch.num_rows() <= skip => skip -= batch.num_rows(),
                        Some(Ok(batch)) => {
                            let rest = batch.slice(skip, batch.num_rows() - skip);
                            (given, skip) = (given + rest.num_rows(), 0);
                            attempts.have_progressed();
                            yield rest;
                        }
                    }
                };
                if given > 0 && !split.ordered { Err(failure) } else { attempts.failed(failure).await }?;
            }
        };
        batches.boxed()
    }
}

async fn open(node: &Node, split: &Split) -> Batches {
    match node.flight().do_get(node.signed(Ticket::new(split.ticket()))).await {
        Ok(reply) => FlightRecordBatchStream::new_from_flight_data(reply.into_inner().err_into()).err_into().boxed(),
        Err(status) => stream::iter([Err(status.into())]).boxed(),
    }
}
