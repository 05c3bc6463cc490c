//! Firth's tables in DataFusion.
//!
//! ```no_run
//! # use std::sync::Arc;
//! # async fn example(connection: firth::Connection) -> datafusion::error::Result<()> {
//! let context = datafusion::prelude::SessionContext::new();
//! context.register_catalog("firth", Arc::new(firth::datafusion::Catalog::new(connection).await?));
//! context.sql("SELECT city, sum(total) FROM firth.shop.orders GROUP BY city").await?.show().await?;
//! # Ok(())
//! # }
//! ```

mod catalog;
mod filters;
mod provider;

pub use catalog::Catalog;
pub use provider::Provider;

use ::datafusion::error::DataFusionError;

impl From<crate::Error> for DataFusionError {
    fn from(failure: crate::Error) -> Self {
        Self::External(Box::new(failure))
    }
}
