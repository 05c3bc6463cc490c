//! The client against server processes.

mod server;

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use firth::{Connection, Filter, Scan, Split, Start, TableDefinition};
use futures::{StreamExt, TryStreamExt};
use server::{FORMATS, HOME, Server, current, ids, mixed_table, orders, tiered, totals};

async fn all(scan: &Scan) -> Vec<RecordBatch> {
    scan.plan().await.unwrap().read().try_collect().await.unwrap()
}

#[tokio::test]
async fn a_plan_is_frozen_and_its_splits_travel() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path(), &[]);
    for format in FORMATS {
        let table = mixed_table(&server.connect().await, format).await;
        let scan = table.scan();
        let narrow = scan.select(["total", "id"]).filter(Filter::lt("total", 12)).filter(!Filter::eq("city", "Oslo"));
        assert_eq!(totals(&all(&narrow).await), [(2, -1), (5, -1), (8, -1), (11, 11)], "{format}");
        assert_eq!(totals(&all(&scan.lake_only()).await), tiered(), "{format}");
        assert_eq!(totals(&all(&scan.limit_per_split(2)).await).len(), 8, "{format}");

        let plan = scan.plan().await.unwrap();
        let sent = serde_json::to_string(plan.splits()).unwrap();
        table.write(&[orders(&[(1, 77)])]).await.unwrap();
        table.tier().await.unwrap();

        let (elsewhere, mut batches) = (server.connect().await, Vec::new());
        for split in serde_json::from_str::<Vec<Split>>(&sent).unwrap() {
            batches.extend(elsewhere.read(&split).try_collect::<Vec<_>>().await.unwrap());
        }
        assert_eq!(totals(&batches), current(), "{format}");
        let mut follower = table.follow(Start::After(plan.cursor().unwrap().clone())).await.unwrap();
        assert_eq!(totals(&[follower.poll(Duration::ZERO).await.unwrap().unwrap().rows]), [(1, 77)]);
        assert!(follower.poll(Duration::ZERO).await.unwrap().is_none());

        let mut altered = plan.splits()[0].to_bytes();
        *altered.last_mut().unwrap() ^= 1;
        let refusal = elsewhere.read(&Split::from_bytes(&altered).unwrap()).next().await.unwrap().unwrap_err();
        assert_eq!(refusal.code(), "INVALID_ARGUMENT");
        plan.close().await;
    }
    assert!(Split::from_bytes(b"FRSP\x02 is of a later release").is_err());
}

#[tokio::test]
async fn it_looks_up_follows_and_names_what_it_refuses() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path(), &[]);
    let connection = server.connect().await;
    let table = mixed_table(&connection, "delta").await;

    let found = table.lookup(&ids(0..2500)).await.unwrap();
    assert_eq!((found.len(), found.null_count(), found.is_null(0)), (2500, 1491, true));
    assert_eq!(totals(&[found.slice(1, 1009).into()]), current());
    assert_eq!(table.lookup(&ids([])).await.unwrap().len(), 0);

    let mut changes = Box::pin(table.follow(Start::Latest).await.unwrap().into_stream());
    table.delete(&[ids([5])]).await.unwrap();
    let deleted = changes.try_next().await.unwrap().unwrap();
    assert_eq!((deleted.kinds.value(0), totals(&[deleted.rows])), ("delete", vec![(5, -1)]));

    let refusal = table.write(&[orders(&[(2000, 1), (2001, i64::MAX)])]).await.unwrap_err();
    assert_eq!(refusal.code(), "INVALID_ROW");
    assert!(refusal.to_string().contains("'total' is INT"), "{refusal}");
    assert!(table.lookup(&ids([2000])).await.unwrap().is_null(0));
    assert_eq!(connection.table("none").await.unwrap_err().code(), "TABLE_NOT_FOUND");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_read_and_a_write_go_on_through_a_crash() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path(), &[]);
    let port = server.address.rsplit_once(':').unwrap().1.parse().unwrap();
    let connection =
        Connection::builder([&server.address]).retry_timeout(Duration::from_secs(180)).connect().await.unwrap();
    let definition = TableDefinition::new([("id", "BIGINT"), ("text", "STRING")]).option("bucket.num", "1");
    let table = connection.create_table("large", &definition).await.unwrap();
    let texts: ArrayRef = Arc::new(StringArray::from(vec!["x".repeat(100_000); 1000]));
    table
        .write(&[RecordBatch::try_from_iter([("id", ids(0..1000).column(0).clone()), ("text", texts)]).unwrap()])
        .await
        .unwrap();
    let mut batches = table.scan().plan().await.unwrap().read();
    let mut read = vec![batches.try_next().await.unwrap().unwrap()];

    drop(server);
    let writing = tokio::spawn(async move { table.write(&[ids([1000])]).await.map(|()| table) });
    let _restarted = Server::start_at(port, folder.path(), &[]);

    read.extend(batches.try_collect::<Vec<_>>().await.unwrap());
    assert!(read.iter().flat_map(|batch| batch["id"].as_primitive::<Int64Type>().values().to_vec()).eq(0..1000));
    let table = writing.await.unwrap().unwrap();
    assert_eq!(all(&table.scan().select(["id"])).await.iter().map(RecordBatch::num_rows).sum::<usize>(), 1001);
}

#[tokio::test]
async fn it_logs_in_over_tls() {
    let folder = tempfile::tempdir().unwrap();
    let manual = std::fs::read_to_string(format!("{HOME}/docs/operations/security.md")).unwrap();
    let recipe: String = manual.split("```\n").filter(|block| block.starts_with("openssl")).collect();
    let script = format!("{recipe} echo pä:ss | '{HOME}/bin/firth' password root --file passwords");
    assert!(Command::new("bash").current_dir(&folder).args(["-ec", &script]).output().unwrap().status.success());
    let config = "{tls: {certificate: server.crt, key: server.key, ca: ca.crt}, \
                  security: {authentication: either, passwords: passwords, admins: root}}";
    std::fs::write(folder.path().join("server.yaml"), config).unwrap();
    let server = Server::start(folder.path(), &["--config", "server.yaml"]);
    let pem = |name| std::fs::read(folder.path().join(name)).unwrap();
    let trusting = || Connection::builder([&server.address]).tls_ca(pem("ca.crt"));

    let table = mixed_table(&trusting().login("root", "pä:ss").connect().await.unwrap(), "iceberg").await;

    assert_eq!(totals(&all(&table.scan()).await), current());
    let loader = trusting().tls_identity(pem("loader.crt"), pem("loader.key")).connect().await.unwrap();
    assert_eq!(loader.table("iceberg").await.unwrap_err().code(), "PERMISSION_DENIED");
    for builder in [trusting().login("root", "wrong"), Connection::builder([&server.address]).tls()] {
        assert_eq!(builder.connect().await.unwrap_err().code(), "UNAUTHENTICATED");
    }
}
