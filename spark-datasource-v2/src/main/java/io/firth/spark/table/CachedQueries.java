package io.firth.spark.table;

import io.firth.lake.plan.ScanRequest;
import io.firth.lake.plan.Version;
import io.firth.spark.types.Scala;
import io.firth.spec.TableSpec;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.execution.CacheManager;
import org.apache.spark.sql.execution.CachedData;
import org.apache.spark.sql.execution.columnar.CachedRDDBuilder;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps Spark's cache right after the changes that Firth's procedures make. Spark does that only for its own write commands.
 * The cache is the application's, so the queries of all its sessions are reached.
 */
public final class CachedQueries {
    private static final Logger log = LoggerFactory.getLogger(CachedQueries.class);

    private CachedQueries() {}

    /** After the rows of a table have changed. Its virtual tables count too. */
    public static void refresh(TableSpec changed) {
        refresh(table -> isOf(changed, table));
    }

    /** After a tiering round. */
    public static void refreshLake(TableSpec tiered) {
        refresh(table -> isOf(tiered, table) && table.name().endsWith("$lake"));
    }

    /** After a named lease has moved or ended. */
    public static void refreshLease(String name) {
        refresh(table -> table instanceof ReadableTable read
                && read.equals(new ReadableTable(
                        read.endpoint, ScanRequest.everything(read.table).at(new Version.AtLease(name)))));
    }

    /** After a table has been dropped or replaced. */
    public static synchronized void forget(TableSpec gone) {
        reading(table -> isOf(gone, table)).forEach(CachedQueries::uncache);
    }

    private static boolean isOf(TableSpec wanted, Table table) {
        String uid = wanted.meta().getUid();
        return (table instanceof ReadableTable read
                        && read.table.meta().getUid().equals(uid))
                || (table instanceof FeedTable feed
                        && feed.table().meta().getUid().equals(uid));
    }

    /** One at a time, or a later change could pass over a query that an earlier one is planning again. */
    private static synchronized void refresh(Predicate<Table> changed) {
        List<CachedData> stale = reading(changed);
        // All go first, or one would be planned on another's old rows.
        stale.forEach(CachedQueries::uncache);
        for (CachedData query : stale) {
            CachedRDDBuilder old = query.cachedRepresentation().cacheBuilder();
            try {
                cache().cacheQuery(SparkSession.active(), query.plan(), old.tableName(), old.storageLevel());
            } catch (Exception e) {
                // The change itself is made, and the query will fail for whoever runs it.
                log.warn("A cached query cannot be planned any more, so it has left Spark's cache.", e);
            }
        }
    }

    private static CacheManager cache() {
        return SparkSession.active().sharedState().cacheManager();
    }

    private static void uncache(CachedData query) {
        cache().uncacheQuery(SparkSession.active(), query.plan(), true);
    }

    /** The oldest first. Spark's own search by plan misses subqueries, and any read with options. */
    private static List<CachedData> reading(Predicate<Table> wanted) {
        List<CachedData> found = new ArrayList<>();
        for (CachedData query : all()) {
            if (reads(query.plan(), wanted)
                    || Scala.list(query.plan().subqueriesAll()).stream().anyMatch(inner -> reads(inner, wanted))) {
                found.add(0, query);
            }
        }
        return found;
    }

    private static boolean reads(LogicalPlan plan, Predicate<Table> wanted) {
        return plan.exists(node -> node instanceof DataSourceV2Relation relation && wanted.test(relation.table()));
    }

    @SuppressWarnings("unchecked")
    private static List<CachedData> all() {
        if (cache().isEmpty()) {
            return List.of();
        }
        try {
            Field entries = CacheManager.class.getDeclaredField("cachedData");
            entries.setAccessible(true);
            return Scala.list((scala.collection.Seq<CachedData>) entries.get(cache()));
        } catch (ReflectiveOperationException e) {
            throw io.firth.ErrorCode.UNSUPPORTED.causedBy(
                    e,
                    "The change is made, but Firth cannot refresh the cache of this Spark (%s). Run CLEAR CACHE.",
                    e);
        }
    }
}
