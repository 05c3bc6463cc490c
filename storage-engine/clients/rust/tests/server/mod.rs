//! A server process on loopback, and a table in it that is part lake and part log.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringViewArray};
use firth::{Connection, Table, TableDefinition};

pub const HOME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../..");
pub const FORMATS: [&str; 3] = ["paimon", "iceberg", "delta"];

pub struct Server {
    pub address: String,
    process: Child,
}

impl Server {
    pub fn start(folder: &Path, arguments: &[&str]) -> Self {
        static NEXT: AtomicU16 = AtomicU16::new(19_000);
        let is_free = |first: &u16| (*first..first + 5).all(|port| TcpListener::bind(("127.0.0.1", port)).is_ok());
        let port = std::iter::repeat_with(|| NEXT.fetch_add(10, Ordering::Relaxed)).find(is_free).unwrap();
        Self::start_at(port, folder, arguments)
    }

    pub fn start_at(port: u16, folder: &Path, arguments: &[&str]) -> Self {
        let address = format!("127.0.0.1:{port}");
        let mut command = Command::new(format!("{HOME}/bin/firth"));
        command.current_dir(folder).args(["server", "--data", "data", "--listen", &address]).args(arguments);
        let mut server = Self { address, process: command.spawn().unwrap() };
        let began = Instant::now();
        while TcpStream::connect(("127.0.0.1", port + 2)).is_err() {
            assert!(server.process.try_wait().unwrap().is_none() && began.elapsed() < Duration::from_secs(180));
            std::thread::sleep(Duration::from_millis(50));
        }
        server
    }

    pub async fn connect(&self) -> Connection {
        Connection::builder([&self.address]).connect().await.unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

pub fn ids(ids: impl IntoIterator<Item = i64>) -> RecordBatch {
    RecordBatch::try_from_iter([("id", Arc::new(Int64Array::from_iter_values(ids)) as ArrayRef)]).unwrap()
}

/// In types that the table does not have, and can take.
pub fn orders(rows: &[(i64, i64)]) -> RecordBatch {
    let cities = rows.iter().map(|(id, _)| [None, Some("Oslo"), Some("Århus")][*id as usize % 3]);
    RecordBatch::try_from_iter([
        ("id", ids(rows.iter().map(|row| row.0)).column(0).clone()),
        ("city", Arc::new(StringViewArray::from_iter(cities))),
        ("total", Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.1)))),
    ])
    .unwrap()
}

/// The ids and totals, sorted.
pub fn totals(batches: &[RecordBatch]) -> Vec<(i64, i64)> {
    let mut rows = Vec::new();
    for batch in batches {
        let (ids, totals) = (batch["id"].as_primitive::<Int64Type>(), batch["total"].as_primitive::<Int32Type>());
        rows.extend(ids.values().iter().zip(totals.values()).map(|(id, total)| (*id, i64::from(*total))));
    }
    rows.sort_unstable();
    rows
}

pub fn tiered() -> Vec<(i64, i64)> {
    (0..1000).map(|id| (id, id)).collect()
}

pub fn current() -> Vec<(i64, i64)> {
    (1..1010).map(|id| (id, if id < 10 { -1 } else { id })).collect()
}

/// It is named after its format, and has [`tiered`] in its lake and [`current`] with its log.
pub async fn mixed_table(connection: &Connection, format: &str) -> Table {
    let definition = TableDefinition::new([("id", "BIGINT"), ("city", "STRING"), ("total", "INT")])
        .primary_key(&["id"])
        .option("table.datalake.format", format)
        .option("table.datalake.freshness", "1d");
    let table = connection.create_table(format, &definition).await.unwrap();
    table.write(&[orders(&tiered())]).await.unwrap();
    assert_eq!(table.tier().await.unwrap(), 1000);
    table.write(&[orders(&current()[..9]), orders(&current()[999..])]).await.unwrap();
    table.delete(&[ids([0])]).await.unwrap();
    table
}
