package io.firth.spark.view;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.TABLE_EXISTS;
import static io.firth.ErrorCode.TABLE_NOT_FOUND;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.collect.Maps;
import io.firth.client.Connection;
import io.firth.client.rpc.Cluster;
import io.firth.proto.Change;
import io.firth.proto.InstallTable;
import io.firth.proto.MarkView;
import io.firth.proto.TableId;
import io.firth.proto.TableMeta;
import io.firth.proto.ViewMeta;
import io.firth.spark.catalog.DatabaseCatalog;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.connect.SparkReleases;
import io.firth.spark.table.CachedQueries;
import io.firth.spark.table.Definitions;
import io.firth.spark.table.Tables;
import io.firth.spark.types.Scala;
import io.firth.spec.TableOptions;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.spec.UserProperties;
import io.firth.spec.ViewColumns;
import io.firth.table.Schema;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.CreateView;
import scala.jdk.javaapi.CollectionConverters;

/** What the statements about materialized views do, in one catalog. */
public record ViewStatements(SparkSession user, String catalog, Endpoint endpoint) {
    private static final Pattern FREE_OPTIONS =
            Pattern.compile("bucket\\.num|table\\.(log|datalake)\\..*|.*\\.fixed-size-list\\.size");

    public static ViewStatements in(SparkSession session, String catalog) {
        if (session.conf().contains("spark.sql.catalog." + catalog)
                && SparkReleases.catalog(session, catalog) instanceof DatabaseCatalog own) {
            return new ViewStatements(session, catalog, own.endpoint());
        }
        throw INVALID_ARGUMENT.error(
                "'%s' is not a Firth catalog. Set spark.sql.catalog.%s=io.firth.spark.FirthCatalog, with its path or servers.",
                catalog, catalog);
    }

    /** Takes the whole statement, which has the parts of Spark's CREATE VIEW. The view gets its name once it is filled. */
    public void create(TablePath path, String statement) {
        ViewSyntax.Definition definition = ViewSyntax.definition(statement);
        CreateView given = definition.view();
        Optional<TableSpec> existing = find(path);
        if (existing.isPresent() && given.allowExisting()) {
            return;
        }
        if (existing.isPresent() && !(given.replace() && existing.get().isView())) {
            throw TABLE_EXISTS.error(
                    "%s exists already%s.", path, existing.get().isView() ? "" : ", and is no materialized view");
        }
        ViewMeta.Builder view =
                ViewSession.capture(user, catalog, given.originalText().get());
        ViewQuery query = analyze(view.build());
        TableMeta meta = TableRules.toMeta(path, stored(definition, query)).toBuilder()
                .setView(describe(view, query))
                .build();
        Cluster cluster = endpoint.cluster();
        long id = new Tables(endpoint, true).create(meta, true).id();
        try {
            new Refresh(user, catalog, endpoint, id).run(false);
            cluster.change(Change.newBuilder()
                    .setInstallTable(InstallTable.newBuilder().setTableId(id).setReplace(given.replace())));
            existing.ifPresent(CachedQueries::forget);
        } finally {
            // It does nothing to a table that has its name.
            cluster.changeIfReachable(Change.newBuilder()
                    .setAbandonTable(TableId.newBuilder().setId(id))
                    .build());
        }
    }

    private ViewQuery analyze(ViewMeta view) {
        SparkSession session = ViewSession.open(user, catalog, view);
        return ViewSession.defining(session, () -> ViewQuery.of(session, endpoint, view.getQuery()));
    }

    private ViewMeta describe(ViewMeta.Builder view, ViewQuery query) {
        SparkSession session = ViewSession.open(user, catalog, view.build());
        return ViewSession.within(session, () -> query.describe(session, view));
    }

    private static TableDefinition stored(ViewSyntax.Definition given, ViewQuery query) {
        Map<String, String> properties =
                CollectionConverters.asJava(given.view().properties());
        TableOptions.ALL.check(Maps.filterKeys(properties, name -> !UserProperties.isOne(name))).keySet().stream()
                .filter(name -> !FREE_OPTIONS.matcher(name).matches())
                .findFirst()
                .ifPresent(name -> {
                    throw INVALID_OPTION.error(
                            "Option '%s' is not for a materialized view, which takes bucket.num, table.log.* and table.datalake.*.",
                            name);
                });
        Stream<String> partitions = Arrays.stream(given.partitioning())
                .map(transform -> transform.references()[0].fieldNames()[0]);
        return new TableDefinition(
                        new Schema(Scala.concat(given.columns(Plans.output(query.plan())), ViewColumns.ALL)),
                        Definitions.partitionColumns(given.partitioning()),
                        properties,
                        given.comment())
                .withPrimaryKey(Stream.concat(Stream.of(ViewColumns.KEY, ViewColumns.COPY), partitions)
                        .toArray(String[]::new))
                .withOption(TableOptions.BUCKET_KEY.name(), ViewColumns.KEY);
    }

    private Optional<TableSpec> find(TablePath path) {
        return endpoint.cluster().findTable(path);
    }

    private TableSpec view(TablePath path) {
        TableSpec table =
                find(path).orElseThrow(() -> TABLE_NOT_FOUND.error("There is no materialized view %s.", path));
        if (!table.isView()) {
            throw UNSUPPORTED.error("%s is a table, not a materialized view.", path);
        }
        return table;
    }

    Refresh.Outcome refresh(TablePath path, boolean inFull) {
        return refresh(view(path), inFull);
    }

    /** Spark's cache is refreshed even if the view was current, since another driver may have caught it up. */
    Refresh.Outcome refresh(TableSpec view, boolean inFull) {
        Refresh.Outcome outcome = new Refresh(user, catalog, endpoint, view.id()).run(inFull);
        CachedQueries.refresh(view);
        return outcome;
    }

    void drop(TablePath path, boolean ifExists) {
        if (!ifExists || find(path).isPresent()) {
            TableSpec view = view(path);
            new Connection(endpoint.cluster()).admin().dropTable(view.path());
            CachedQueries.forget(view);
        }
    }

    void setPaused(TablePath path, boolean paused) {
        endpoint.cluster()
                .change(Change.newBuilder()
                        .setMarkView(MarkView.newBuilder()
                                .setTableId(view(path).id())
                                .setPaused(paused)));
    }

    String explain(TablePath path) {
        return explain(view(path).meta().getView());
    }

    String explainStatement(String statement) {
        return explain(ViewSession.capture(
                        user, catalog, ViewSyntax.definition(statement).query())
                .build());
    }

    private String explain(ViewMeta view) {
        ViewQuery query = analyze(view);
        String keys = Layout.of(query) instanceof GroupLayout ? "by their groups" : "by their values";
        return "== Refresh ==\n"
                + query.fullReason().map(reason -> "full, because " + reason).orElse("incremental")
                + "\nRows are keyed " + keys + ".\n\n== Query ==\n"
                + query.plan().treeString();
    }
}
