package io.firth.system.rig;

import com.google.common.primitives.Longs;
import io.firth.client.Connection;
import io.firth.lake.Plan;
import io.firth.lake.Scan;
import io.firth.lake.Split;
import io.firth.lake.SplitReader;
import io.firth.lake.UnionTable;
import io.firth.table.TablePath;
import java.io.IOException;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;

/** Reads a table of two BIGINT columns through its lake and log. As a program, it prints the count and the two sums. */
public final class UnionScan {
    private static final long OVERLAY_BYTES = 32 << 20;

    public interface Pairs {
        void accept(long id, long value);
    }

    private UnionScan() {}

    public static void read(Connection connection, Scan scan, Pairs pairs) throws IOException {
        try (Plan plan = scan.plan()) {
            read(connection, plan, pairs);
        }
    }

    public static void read(Connection connection, Plan plan, Pairs pairs) throws IOException {
        try (BufferAllocator allocator = new RootAllocator()) {
            SplitReader reader = new SplitReader(connection, allocator).withOverlayMemory(OVERLAY_BYTES);
            for (Split split : plan.splits()) {
                try (ArrowReader batches = reader.read(split)) {
                    while (batches.loadNextBatch()) {
                        VectorSchemaRoot batch = batches.getVectorSchemaRoot();
                        BigIntVector ids = (BigIntVector) batch.getVector(0);
                        BigIntVector values = (BigIntVector) batch.getVector(1);
                        for (int i = 0; i < batch.getRowCount(); i++) {
                            pairs.accept(ids.get(i), values.get(i));
                        }
                    }
                }
            }
        }
    }

    /** Takes the servers and the table. */
    public static void main(String[] arguments) throws IOException {
        long[] totals = new long[3];
        try (Connection connection = Connection.open(arguments[0])) {
            read(
                    connection,
                    UnionTable.open(connection, TablePath.parse(arguments[1])).scan(),
                    (id, value) -> {
                        totals[0]++;
                        totals[1] += id;
                        totals[2] += value;
                    });
        }
        System.out.println(Longs.join(",", totals));
    }
}
