package io.firth.spark;

import static io.firth.ErrorCode.INVALID_OPTION;

import io.firth.spark.connect.SparkOptions;
import io.firth.spark.connect.StartupPoint;
import io.firth.spark.feed.Feed;
import io.firth.spark.session.Endpoints;
import io.firth.spark.session.SupportedSpark;
import io.firth.spark.table.Tables;
import io.firth.spec.OptionSet;
import io.firth.table.TablePath;
import java.util.Map;
import java.util.SortedMap;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** {@code format("firth")}: reads and writes an existing table without a catalog, given the connection options and {@code table}. */
public final class FirthDataSource implements TableProvider, DataSourceRegister {
    private static final OptionSet OPTIONS = Endpoints.OPTIONS.and(OptionSet.of(SparkOptions.TABLE));

    @Override
    public String shortName() {
        return "firth";
    }

    @Override
    @SuppressWarnings("deprecation") // Its replacement gives columns, and Spark wants a schema here.
    public StructType inferSchema(CaseInsensitiveStringMap options) {
        return load(options.asCaseSensitiveMap()).schema();
    }

    @Override
    public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> options) {
        return load(options);
    }

    private static Table load(Map<String, String> given) {
        SupportedSpark.check();
        SortedMap<String, String> options =
                SparkOptions.check(OPTIONS.and(SparkOptions.READ).and(SparkOptions.WRITE), given);
        options.keySet().removeIf(name -> !OPTIONS.has(name));
        Tables tables = new Tables(Endpoints.of(options), false);
        TablePath path = TablePath.parse(SparkOptions.TABLE.get(options));
        CaseInsensitiveStringMap all = new CaseInsensitiveStringMap(given);
        String version = all.get("versionAsOf");
        String time = all.get("timestampAsOf");
        if (version != null && time != null) {
            throw INVALID_OPTION.error("Give only one of versionAsOf and timestampAsOf.");
        }
        if (version != null) {
            return tables.loadVersion(path, version);
        }
        if (time != null) {
            return tables.loadAtTime(path, StartupPoint.micros("timestampAsOf", time));
        }
        return tables.load(
                SparkOptions.isOn(SparkOptions.READ_CHANGE_FEED, given)
                        ? new TablePath(path.database(), path.name() + "$" + Feed.CHANGES.suffix())
                        : path);
    }
}
