//! Reads, writes and follows Firth tables as Arrow batches. The servers do the planning and the merging.
//!
//! ```no_run
//! use firth::{Connection, Filter};
//! use futures::TryStreamExt;
//!
//! # async fn example() -> firth::Result<()> {
//! let connection = Connection::builder(["127.0.0.1:9410"]).connect().await?;
//! let orders = connection.table("shop.orders").await?;
//! let plan = orders.scan().select(["city"]).filter(Filter::gt("total", 20)).plan().await?;
//! for split in plan.splits() {
//!     let mut batches = connection.read(split);
//!     while let Some(batch) = batches.try_next().await? {
//!         println!("{} rows", batch.num_rows());
//!     }
//! }
//! plan.close().await;
//! # Ok(())
//! # }
//! ```

mod connection;
#[cfg(feature = "datafusion")]
pub mod datafusion;
mod error;
mod filter;
mod follow;
mod node;
mod scan;
mod split;
mod table;
mod write;

pub use connection::{Builder, Connection};
pub use error::{Error, Result};
pub use filter::{Filter, Value};
pub use follow::{Changes, Cursor, Follower, Start};
pub use scan::{Plan, Scan};
pub use split::{Batches, Split};
pub use table::{Table, TableDefinition};
