package io.firth.lake.parquet;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.base.Ascii;
import io.firth.FirthException;
import io.firth.lake.format.Batches;
import io.firth.lake.format.Layouts;
import io.firth.row.Cells;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.io.LocalInputFile;
import org.apache.parquet.schema.GroupType;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DateLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DecimalLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.EnumLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.IntLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.JsonLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.ListLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.MapLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.StringLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimestampLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.UUIDLogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.Type;

/** A Parquet file that is no part of a lake, with the columns that its own schema gives it. */
public record ParquetFile(Path path, List<Field> columns, long rows) {
    private static final Set<CompressionCodecName> UNREAD_CODECS =
            Set.of(CompressionCodecName.BROTLI, CompressionCodecName.LZO);

    public static ParquetFile open(Path path) {
        try (ParquetFileReader reader = ParquetFileReader.open(new LocalInputFile(path))) {
            reader.getRowGroups().stream()
                    .flatMap(group -> group.getColumns().stream())
                    .map(ColumnChunkMetaData::getCodec)
                    .filter(UNREAD_CODECS::contains)
                    .findAny()
                    .ifPresent(codec -> {
                        throw UNSUPPORTED.error(
                                "%s is compressed with %s. Save it with zstd, snappy, gzip or lz4.", path, codec);
                    });
            return new ParquetFile(path, fields(reader.getFileMetaData().getSchema(), 0), reader.getRecordCount());
        } catch (FirthException e) {
            throw e;
        } catch (IOException | RuntimeException e) {
            throw INVALID_ARGUMENT.causedBy(
                    e, "%s is not a Parquet file, or is cut short, or has a type as new as VARIANT.", path);
        }
    }

    public Batches read() throws IOException {
        return new ParquetRows(
                new LocalInputFile(path), columns, Layouts.named(columns), new Cells(columns.size()), true);
    }

    private static List<Field> fields(GroupType group, int depth) {
        return group.getFields().stream()
                .map(field -> {
                    if (field.isRepetition(Type.Repetition.REPEATED)) {
                        throw unsupported(field);
                    }
                    return Field.of(field.getName(), type(field, depth));
                })
                .toList();
    }

    private static DataType type(Type field, int depth) {
        if (field.isPrimitive()) {
            return scalar(field.asPrimitiveType());
        }
        GroupType group = field.asGroupType();
        LogicalTypeAnnotation meaning = group.getLogicalTypeAnnotation();
        if (depth > 2 * io.firth.table.Schema.MAX_NESTING) {
            throw unsupported(field);
        }
        if (meaning instanceof ListLogicalTypeAnnotation) {
            Type repeated = group.getType(0);
            return DataType.array(type(
                    FieldMatch.isElement(repeated, group)
                            ? repeated
                            : repeated.asGroupType().getType(0),
                    depth + 1));
        }
        if (meaning instanceof MapLogicalTypeAnnotation) {
            GroupType entry = group.getType(0).asGroupType();
            return DataType.map(type(entry.getType(0), depth + 1), type(entry.getType(1), depth + 1));
        }
        List<Field> parts = fields(group, depth + 1);
        return Set.copyOf(parts)
                                .equals(Set.of(
                                        Field.of("value", DataType.BINARY), Field.of("metadata", DataType.BINARY)))
                        && group.getFields().stream().allMatch(part -> part.isRepetition(Type.Repetition.REQUIRED))
                ? DataType.VARIANT
                : DataType.struct(parts.toArray(Field[]::new));
    }

    private static DataType scalar(PrimitiveType field) {
        LogicalTypeAnnotation meaning = field.getLogicalTypeAnnotation();
        if (meaning instanceof IntLogicalTypeAnnotation integer) {
            return switch (integer.getBitWidth() * (integer.isSigned() ? 1 : 2)) {
                case 8 -> DataType.TINYINT;
                case 16 -> DataType.SMALLINT;
                case 32 -> DataType.INT;
                case 64 -> DataType.BIGINT;
                default -> DataType.decimal(20, 0);
            };
        }
        if (meaning instanceof DecimalLogicalTypeAnnotation decimal) {
            return DataType.decimal(decimal.getPrecision(), decimal.getScale());
        }
        if (meaning instanceof TimestampLogicalTypeAnnotation time) {
            return time.isAdjustedToUTC() ? DataType.TIMESTAMP : DataType.TIMESTAMP_NTZ;
        }
        if (meaning instanceof DateLogicalTypeAnnotation) {
            return DataType.DATE;
        }
        if (meaning instanceof StringLogicalTypeAnnotation
                || meaning instanceof EnumLogicalTypeAnnotation
                || meaning instanceof JsonLogicalTypeAnnotation) {
            return DataType.STRING;
        }
        if (meaning != null && !(meaning instanceof UUIDLogicalTypeAnnotation)) {
            throw unsupported(field);
        }
        return switch (field.getPrimitiveTypeName()) {
            case BOOLEAN -> DataType.BOOLEAN;
            case INT32 -> DataType.INT;
            case INT64 -> DataType.BIGINT;
            case INT96 -> DataType.TIMESTAMP;
            case FLOAT -> DataType.FLOAT;
            case DOUBLE -> DataType.DOUBLE;
            case BINARY, FIXED_LEN_BYTE_ARRAY -> DataType.BINARY;
        };
    }

    private static FirthException unsupported(Type field) {
        return UNSUPPORTED.error(
                "Firth has no type for the Parquet field '%s'. Convert that column, or leave it out.",
                Ascii.truncate(field.toString().lines().findFirst().orElse(""), 100, "..."));
    }
}
