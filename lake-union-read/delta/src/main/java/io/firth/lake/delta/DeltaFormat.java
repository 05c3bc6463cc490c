package io.firth.lake.delta;

import static io.firth.ErrorCode.UNSUPPORTED;

import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeTable;
import io.firth.lake.parquet.LakeFolder;
import io.firth.lake.parquet.ParquetLake;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.text.DecimalFormatSymbols;
import java.util.List;
import java.util.Locale;
import org.apache.hadoop.conf.Configuration;

/** Opens Delta lakes. */
public final class DeltaFormat implements LakeFormat {
    @Override
    public TableOptions.Lake kind() {
        return TableOptions.Lake.DELTA;
    }

    @Override
    public LakeTable open(TableSpec table, Configuration hadoop) {
        checkDigits(table);
        LakeFolder folder = new LakeFolder(table, hadoop);
        return new ParquetLake(folder, new DeltaVersions(folder));
    }

    /** Delta's own compaction makes a variant's fields optional, which Spark's reader refuses. */
    @Override
    public boolean isPlainParquet(List<Field> columns) {
        return columns.stream()
                .allMatch(column -> column.type().kind() != DataType.Kind.VARIANT
                        && isPlainParquet(column.type().children()));
    }

    /** Delta's library numbers the files of its log with the digits of the default locale. */
    private static void checkDigits(TableSpec table) {
        Locale locale = Locale.getDefault(Locale.Category.FORMAT);
        if (DecimalFormatSymbols.getInstance(locale).getZeroDigit() != '0') {
            throw UNSUPPORTED.error(
                    "The Delta lake of %s cannot be used in the locale %s, which has its own digits. Start this JVM with -Duser.language=en.",
                    table, locale.toLanguageTag());
        }
    }
}
