package io.firth.spark.feed;

import static io.firth.ErrorCode.UNSUPPORTED;

import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.apache.spark.sql.types.StructType;

/** The shapes of a table's changes. */
public enum Feed {
    /** A row for each record of the log. */
    CHANGELOG,
    /** A row for each change, with its before and after images side by side. */
    BINLOG,
    /** The changelog with the columns and the labels of Delta's change data feed. */
    CHANGES;

    public static final Field CHANGE_TYPE = Field.required("_change_type", DataType.STRING);
    /** Null, like the timestamp, in the rows that a read in {@code full} mode starts with. */
    static final Field LOG_OFFSET = Field.of("_log_offset", DataType.BIGINT);

    /** Null for a direct write too. */
    static final Field COMMIT_VERSION = Field.of("_commit_version", DataType.BIGINT);

    static final Field COMMIT_TIMESTAMP = Field.of("_commit_timestamp", DataType.TIMESTAMP);
    static final String BEFORE = "before";
    static final String AFTER = "after";

    public StructType schema(TableSpec table) {
        if (this == BINLOG && !table.keyed()) {
            throw UNSUPPORTED.error("%s has no primary.key, so it has no $binlog. Read its $changelog.", table);
        }
        if (this == CHANGES) {
            if (table.schema().find(COMMIT_VERSION.name()) >= 0) {
                throw UNSUPPORTED.error("%s has a column _commit_version of its own. Read its $changelog.", table);
            }
            return SparkTypes.struct(
                    Scala.concat(table.visibleColumns(), List.of(CHANGE_TYPE, COMMIT_VERSION, COMMIT_TIMESTAMP)));
        }
        List<Field> fields = new ArrayList<>(List.of(CHANGE_TYPE, LOG_OFFSET, COMMIT_TIMESTAMP));
        DataType image = DataType.struct(table.visibleColumns().toArray(Field[]::new));
        fields.addAll(
                this == BINLOG ? List.of(Field.of(BEFORE, image), Field.of(AFTER, image)) : table.visibleColumns());
        return SparkTypes.struct(fields);
    }

    String label(ChangeType change) {
        if (this == CHANGES && (change == ChangeType.UPDATE_BEFORE || change == ChangeType.UPDATE_AFTER)) {
            return change == ChangeType.UPDATE_BEFORE ? "update_preimage" : "update_postimage";
        }
        return this == BINLOG && change == ChangeType.UPDATE_AFTER
                ? "update"
                : change.name().toLowerCase(Locale.ROOT);
    }

    /** The column that says where in the history a change is. */
    Field position() {
        return this == CHANGES ? COMMIT_VERSION : LOG_OFFSET;
    }

    public String suffix() {
        return name().toLowerCase(Locale.ROOT);
    }
}
