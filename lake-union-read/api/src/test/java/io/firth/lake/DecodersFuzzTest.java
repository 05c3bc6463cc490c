package io.firth.lake;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import com.google.common.primitives.Ints;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.batch.BatchBuilder;
import io.firth.batch.Checksums;
import io.firth.batch.ColumnCursor;
import io.firth.batch.Payload;
import io.firth.batch.RowBatch;
import io.firth.lake.plan.Splits;
import io.firth.proto.Filter;
import io.firth.proto.SplitMeta;
import io.firth.row.LittleEndian;
import io.firth.spec.TableSpec;
import io.firth.table.Row;
import io.firth.testing.RandomValues;
import io.firth.testing.Rows;
import io.firth.testing.TestTables;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Any bytes are decoded, or refused with a reason. Checksums are mended first, or the fuzzer would get no further. The build only
 * replays the seeds and what was once found; docs/internals/development.md says how to fuzz.
 */
@Tag("slow")
class DecodersFuzzTest {
    private static final TableSpec TABLE = TestTables.spec(TestTables.EVERY_TYPE);
    private static final long MAX_DECODED_BYTES = 8 << 20;

    static Stream<Arguments> payloads() {
        RandomValues random = new RandomValues(new Random(1));
        List<Arguments> seeds = new ArrayList<>();
        for (String option : List.of(
                "table.log.arrow.compression.type=none",
                "table.log.arrow.compression.type=zstd",
                "table.log.arrow.compression.type=lz4_frame",
                "table.log.format=compacted")) {
            TableSpec table = TestTables.spec(TestTables.with(TestTables.EVERY_TYPE, option));
            for (int count : List.of(1, 3, 70)) {
                List<Row> rows = random.rows(table.schema().columns(), count);

                seeds.add(Arguments.of((Object) Rows.encode(table, rows)));
            }
        }
        return seeds.stream();
    }

    @MethodSource("payloads")
    @FuzzTest(maxDuration = "5m")
    void batch(byte[] given) {
        decodes(() -> {
            Payload payload = new Payload(mend(given.clone()));
            payload.verify();
            int[] columns = Arrays.stream(payload.columnIds())
                    .filter(id -> id < TABLE.schema().size())
                    .toArray();
            RowBatch batch = payload.decode(TABLE.schema(), columns, MAX_DECODED_BYTES);
            assertThat(batch.rows()).isEqualTo(payload.rows());
            // What a server accepts it must be able to store, or it would halt.
            BatchBuilder copy = BatchBuilder.lenient(TABLE.fields(columns));
            ColumnCursor rows = batch.cursor();
            for (int row = 0; row < Math.min(batch.rows(), 1000); row++) {
                copy.append(rows.at(row));
            }
        });
    }

    private static byte[] mend(byte[] bytes) {
        if (bytes.length < Payload.PREFIX_BYTES) {
            return bytes;
        }
        int header = Ints.constrainToRange(LittleEndian.getInt(bytes, 4), 4, bytes.length);
        LittleEndian.setInt(bytes, 0, Checksums.of(bytes, 4, header - 4));
        Payload payload = new Payload(bytes.clone());
        int at = Payload.PREFIX_BYTES;
        for (Payload.Block block : payload.blocksFor(Set.copyOf(Ints.asList(payload.columnIds())))) {
            while (at + 4 <= header && LittleEndian.getInt(bytes, at) != block.checksum()) {
                at++;
            }
            if (at + 4 <= header && (long) block.position() + block.length() <= bytes.length) {
                LittleEndian.setInt(bytes, at, Checksums.of(bytes, block.position(), block.length()));
                at += 4;
            }
        }
        LittleEndian.setInt(bytes, 0, Checksums.of(bytes, 4, header - 4));
        return bytes;
    }

    static Stream<Arguments> splits() {
        SplitMeta.Builder split = SplitMeta.newBuilder()
                .setTableId(1)
                .addColumns(0)
                .setLease("scan")
                .setEmitsTails(true);
        split.addFilesBuilder().setPath("file").setRows(10).setBucket(1);
        split.addTailsBuilder().setBucket(2).setFrom(3).setTo(40);
        split.getFilterBuilder().setOp(Filter.Op.IN).addValuesBuilder().setNumber(5);
        return Stream.of(Arguments.of((Object) Splits.SERIALIZED.wrap(split.build())));
    }

    @MethodSource("splits")
    @FuzzTest(maxDuration = "5m")
    void split(byte[] given) {
        byte[] bytes = given.clone();
        if (bytes.length >= 12) {
            LittleEndian.setInt(bytes, 8, Checksums.of(bytes, 12, bytes.length - 12));
        }
        decodes(() -> {
            Split split = Split.fromBytes(bytes);
            assertThat(Split.fromBytes(split.toBytes()).estimatedRows()).isEqualTo(split.estimatedRows());
        });
    }

    private static void decodes(Runnable decoder) {
        try {
            decoder.run();
        } catch (FirthException refused) {
            assertThat(refused.code())
                    .as(refused::toString)
                    .isIn(ErrorCode.CORRUPT_DATA, ErrorCode.UNKNOWN_VERSION, ErrorCode.LIMIT_EXCEEDED);
        }
    }
}
