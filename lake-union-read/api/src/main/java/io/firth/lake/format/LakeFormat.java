package io.firth.lake.format;

import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.table.TablePath;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.ServiceLoader;
import org.apache.hadoop.conf.Configuration;

/** One lake format. Implementations are found by {@link ServiceLoader}. */
public interface LakeFormat {
    TableOptions.Lake kind();

    /** Does no I/O that would fail for a lake that does not exist yet. */
    LakeTable open(TableSpec table, Configuration hadoop);

    /** Describes a table that is there already, or refuses one that Firth could not go on with. It changes nothing. An empty key is for a log table. */
    default ExistingLake inspect(String location, List<String> key, Configuration hadoop) throws IOException {
        throw ExistingLake.refusal(location, "Firth adopts Delta, Iceberg and Paimon tables");
    }

    /** What the format's own writers call a column or a nested field in their files. */
    default String storedName(String name) {
        return name;
    }

    /** Whether an engine's own Parquet reader can read these columns from the data files. If not, {@link LakeTable#read} must. */
    default boolean isPlainParquet(List<Field> columns) {
        return true;
    }

    static LakeTable openLakeOf(TableSpec table, Configuration hadoop) {
        return table.meta().getLakeGeneration() == 0 ? openAlone(table, hadoop) : new Generations(table, hadoop);
    }

    /** Without the table's former lakes, and with the lake's own ids for its snapshots. */
    static LakeTable openAlone(TableSpec table, Configuration hadoop) {
        return of(table).open(table, FileSystems.configure(hadoop, table.meta().getLakeLocation()));
    }

    static LakeFormat of(TableSpec table) {
        return of(table.get(TableOptions.LAKE_FORMAT), table.path());
    }

    /** Fails with the name of the format's jar, if a table needs one that this process lacks. */
    @CanIgnoreReturnValue
    static LakeFormat of(TableOptions.Lake kind, TablePath table) {
        for (LakeFormat format : ServiceLoader.load(LakeFormat.class, LakeFormat.class.getClassLoader())) {
            if (format.kind() == kind) {
                return format;
            }
        }
        throw UNSUPPORTED.error(
                "The lake of %s needs firth-lake-%s.jar. Add it to spark.jars in Spark, and to FIRTH_CLASSPATH on each server.",
                table, kind.name().toLowerCase(Locale.ROOT));
    }
}
