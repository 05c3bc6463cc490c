use std::sync::{Arc, PoisonError, RwLock};

use async_trait::async_trait;
use datafusion::catalog::{CatalogProvider, SchemaProvider, TableProvider};

use super::Provider;
use crate::{Connection, Result};

/// Each database is a schema. A query finds any table that is there now. Only the lists of names are kept, since
/// DataFusion does not wait for those.
#[derive(Debug)]
pub struct Catalog {
    connection: Connection,
    lake_only: bool,
    names: RwLock<Names>,
}

#[derive(Debug, Default)]
struct Names {
    databases: Vec<String>,
    tables: Vec<(String, String)>,
}

impl Catalog {
    /// Its tables are read from their lakes and their logs.
    pub async fn new(connection: Connection) -> Result<Self> {
        let catalog = Self { connection, lake_only: false, names: RwLock::default() };
        catalog.refresh().await?;
        Ok(catalog)
    }

    /// Its tables are read from their lakes alone.
    pub fn lake_only(self) -> Self {
        Self { lake_only: true, ..self }
    }

    /// Lists the databases and tables anew.
    pub async fn refresh(&self) -> Result<()> {
        let names = Names { databases: self.connection.databases().await?, tables: self.connection.tables().await? };
        *self.names.write().unwrap_or_else(PoisonError::into_inner) = names;
        Ok(())
    }
}

impl CatalogProvider for Catalog {
    fn schema_names(&self) -> Vec<String> {
        self.names.read().unwrap_or_else(PoisonError::into_inner).databases.clone()
    }

    fn schema(&self, name: &str) -> Option<Arc<dyn SchemaProvider>> {
        let names = self.names.read().unwrap_or_else(PoisonError::into_inner);
        let tables =
            names.tables.iter().filter(|(database, _)| database == name).map(|(_, table)| table.clone()).collect();
        Some(Arc::new(Database {
            connection: self.connection.clone(),
            lake_only: self.lake_only,
            name: name.to_owned(),
            tables,
        }))
    }
}

#[derive(Debug)]
struct Database {
    connection: Connection,
    lake_only: bool,
    name: String,
    tables: Vec<String>,
}

#[async_trait]
impl SchemaProvider for Database {
    fn table_names(&self) -> Vec<String> {
        self.tables.clone()
    }

    async fn table(&self, name: &str) -> datafusion::error::Result<Option<Arc<dyn TableProvider>>> {
        let provider = match self.connection.table(&format!("{}.{name}", self.name)).await {
            Ok(table) => Provider::new(table).await?,
            Err(failure) if matches!(failure.code(), "TABLE_NOT_FOUND" | "DATABASE_NOT_FOUND") => return Ok(None),
            Err(failure) => return Err(failure.into()),
        };
        Ok(Some(Arc::new(if self.lake_only { provider.lake_only() } else { provider })))
    }

    fn table_exist(&self, name: &str) -> bool {
        self.tables.iter().any(|table| table == name)
    }
}
