package io.firth.system.lakes;

import io.firth.client.Connection;
import io.firth.lake.Split;
import io.firth.lake.SplitReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;

/** Takes the servers and then files of serialized splits, and prints each row's two columns. */
final class SplitsProgram {
    private SplitsProgram() {}

    public static void main(String[] arguments) throws IOException {
        if (ClassLoader.getSystemResource("org/apache/spark/SparkContext.class") != null) {
            throw new IllegalStateException("Spark is on the class path.");
        }
        try (Connection connection = Connection.open(arguments[0]);
                BufferAllocator allocator = new RootAllocator()) {
            SplitReader reader = new SplitReader(connection, allocator);
            for (String file : List.of(arguments).subList(1, arguments.length)) {
                try (ArrowReader batches = reader.read(Split.fromBytes(Files.readAllBytes(Path.of(file))))) {
                    while (batches.loadNextBatch()) {
                        print(batches.getVectorSchemaRoot());
                    }
                }
            }
        }
    }

    private static void print(VectorSchemaRoot batch) {
        for (int row = 0; row < batch.getRowCount(); row++) {
            System.out.println(
                    batch.getVector(0).getObject(row) + " " + batch.getVector(1).getObject(row));
        }
    }
}
