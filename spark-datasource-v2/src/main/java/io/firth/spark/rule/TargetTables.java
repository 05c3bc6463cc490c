package io.firth.spark.rule;

import io.firth.spark.catalog.DatabaseCatalog;
import io.firth.spark.connect.SparkReleases;
import io.firth.spark.table.WritableTable;
import io.firth.spark.types.Scala;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.catalyst.analysis.UnresolvedRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/** Finds the Firth table that a statement writes, for rules that must act before Spark has resolved it. */
final class TargetTables {
    private TargetTables() {}

    static Optional<TableSpec> find(SparkSession session, LogicalPlan target) {
        LogicalPlan leaf = target.collectLeaves().head();
        if (leaf instanceof UnresolvedRelation name) {
            return named(session, Scala.list(name.multipartIdentifier()));
        }
        return leaf instanceof DataSourceV2Relation relation && relation.table() instanceof WritableTable known
                ? Optional.of(known.spec())
                : Optional.empty();
    }

    private static Optional<TableSpec> named(SparkSession session, List<String> name) {
        boolean qualified = name.size() > 1
                && (name.get(0).equalsIgnoreCase("spark_catalog")
                        || session.conf().contains("spark.sql.catalog." + name.get(0)));
        String catalog = qualified ? name.get(0) : session.catalog().currentCatalog();
        // The name of a Firth database has no dot or backtick of its own.
        String[] namespace = name.size() == 1
                ? new String[] {session.catalog().currentDatabase().replace("`", "")}
                : name.subList(qualified ? 1 : 0, name.size() - 1).toArray(String[]::new);
        try {
            return SparkReleases.catalog(session, catalog) instanceof DatabaseCatalog own
                            && own instanceof TableCatalog tables
                            && tables.loadTable(Identifier.of(namespace, name.get(name.size() - 1)))
                                    instanceof WritableTable target
                    ? Optional.of(target.spec())
                    : Optional.empty();
        } catch (NoSuchTableException leftToSpark) {
            return Optional.empty();
        }
    }
}
