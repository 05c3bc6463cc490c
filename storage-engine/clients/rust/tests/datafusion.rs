//! SQL over Firth's tables.
#![cfg(feature = "datafusion")]

mod server;

use std::sync::Arc;

use arrow_cast::pretty::pretty_format_batches;
use datafusion::datasource::MemTable;
use datafusion::physical_plan::{ExecutionPlanProperties, displayable};
use datafusion::prelude::SessionContext;
use firth::TableDefinition;
use firth::datafusion::Catalog;
use server::{FORMATS, Server, current, mixed_table, tiered, totals};

#[tokio::test(flavor = "multi_thread")]
async fn queries_read_the_lake_and_the_log_with_a_partition_for_each_split() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path(), &[]);
    let (connection, context) = (server.connect().await, SessionContext::new());
    context.register_catalog("firth", Arc::new(Catalog::new(connection.clone()).await.unwrap()));
    context.register_catalog("lakes", Arc::new(Catalog::new(connection.clone()).await.unwrap().lake_only()));
    let run = async |sql: String| context.sql(&sql).await.unwrap().collect().await.unwrap();

    for format in FORMATS {
        let splits = mixed_table(&connection, format).await.scan().plan().await.unwrap().splits().len();
        assert_eq!(totals(&run(format!("SELECT * FROM firth.default.{format}")).await), current(), "{format}");
        assert_eq!(totals(&run(format!("SELECT * FROM lakes.default.{format}")).await), tiered(), "{format}");
        assert_eq!(
            totals(&run(format!("SELECT * FROM firth.default.{format} WHERE total < 0 LIMIT 5")).await).len(),
            5
        );
        assert_eq!(
            run(format!("SELECT 1 FROM firth.default.{format}"))
                .await
                .iter()
                .map(|batch| batch.num_rows())
                .sum::<usize>(),
            1009
        );
        let query = context.sql(&format!("SELECT id FROM firth.default.{format} WHERE total > 5")).await.unwrap();
        let plan = query.create_physical_plan().await.unwrap();
        assert_eq!((plan.output_partitioning().partition_count(), plan.schema().fields().len()), (splits, 1));
    }
    assert!(context.sql("SELECT * FROM firth.default.none").await.unwrap_err().to_string().contains("not found"));
}

#[tokio::test(flavor = "multi_thread")]
async fn pushed_filters_are_exact() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path(), &[]);
    let (connection, context) = (server.connect().await, SessionContext::new());
    let kinds = ["INT", "BOOLEAN", "STRING", "DECIMAL(5,2)", "DATE", "TIMESTAMP", "TIMESTAMP_NTZ", "BINARY", "DOUBLE"];
    let names = ["n", "flag", "s", "price", "day", "seen", "wall", "raw", "x"];
    let table = connection.create_table("t", &TableDefinition::new(names.into_iter().zip(kinds))).await.unwrap();
    context.register_table("copy", Arc::new(MemTable::try_new(table.schema(), vec![vec![]]).unwrap())).unwrap();
    let run = async |sql: &str| context.sql(sql).await.unwrap().collect().await.unwrap();
    run("INSERT INTO copy VALUES (1, true, 'a%b', 0.10, '1969-12-31', '2026-01-31T12:00:00.000001Z', '2026-01-31T12:00:00', X'00', -0.0), \
         (2, false, 'é', -7, '2026-01-31', '2026-01-31T12:00:00Z', '1900-01-01T00:00:00', X'ff', 'NaN'::DOUBLE), \
         (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)")
    .await;
    table.write(&run("SELECT * FROM copy").await).await.unwrap();
    context.register_catalog("firth", Arc::new(Catalog::new(connection).await.unwrap()));

    let pushed = "n > 1; 2 > n; n IN (1, 5, 6, 7, 8); n BETWEEN 0 AND 1; n IS NULL; flag; s LIKE 'a%'; s >= 'b' OR n = 1; price = 0.10::DECIMAL(5,2); \
                  day < '1970-01-01'; seen > '2026-01-31T12:00:00Z'; wall <= '1900-01-01T00:00:00'; raw = X'ff'; x IS NULL";
    let kept = "x < 0; x > 1; s LIKE 'a_b%'; n % 2 = 0; n > 1.5";
    for condition in pushed.split("; ").chain(kept.split("; ")) {
        for test in [condition.to_owned(), format!("NOT ({condition})")] {
            let [ours, expected] =
                ["firth.default.t", "copy"].map(|name| format!("SELECT n FROM {name} WHERE {test} ORDER BY n"));
            let shown = async |sql: &str| pretty_format_batches(&run(sql).await).unwrap().to_string();
            assert_eq!(shown(&ours).await, shown(&expected).await, "{test}");
            let plan = context.sql(&ours).await.unwrap().create_physical_plan().await.unwrap();
            assert_eq!(
                displayable(plan.as_ref()).indent(true).to_string().contains("FilterExec"),
                kept.split("; ").any(|one| one == condition),
                "{test}"
            );
        }
    }
}
