package io.firth.spark.table;

import com.google.common.base.Suppliers;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.sys.CatalogScope;
import io.firth.spark.sys.ListedTable;
import io.firth.spark.sys.Procedure;
import io.firth.spark.sys.Syntax;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.connector.catalog.Table;

/** What one feature adds to every Firth catalog and session. Implementations keep no state, and are found by {@link ServiceLoader}. */
public interface SparkFeature {
    Supplier<List<SparkFeature>> ALL =
            Suppliers.memoize(() -> ServiceLoader.load(SparkFeature.class, SparkFeature.class.getClassLoader()).stream()
                    .map(ServiceLoader.Provider::get)
                    .toList());

    /** Only their bodies may reach the cluster, since they are also listed while it is down. */
    default List<Procedure> procedures(CatalogScope scope) {
        return List.of();
    }

    /** Tables of the database {@code sys}. */
    default List<ListedTable> systemTables(Endpoint endpoint) {
        return List.of();
    }

    /** What the current session should read in a stored table's place. */
    default Optional<Table> standIn(Endpoint endpoint, TableSpec table) {
        return Optional.empty();
    }

    /** Called only for a session that has Firth's extensions. */
    default void extend(SparkSessionExtensions extensions) {}

    /** Statements that Spark lacks, for a session that has Firth's extensions. */
    default List<Syntax> statements() {
        return List.of();
    }

    static void extendAll(SparkSessionExtensions extensions) {
        List<Syntax> statements = ALL.get().stream()
                .flatMap(feature -> feature.statements().stream())
                .toList();
        extensions.injectParser((session, spark) -> Syntax.around(session, spark, statements));
        ALL.get().forEach(feature -> feature.extend(extensions));
    }
}
