package io.firth.system.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** What {@link SparkProcess} submits. It runs each line of its input, and leaves the Nth answer in N.rows or N.failure. */
public final class SqlJob {
    private SqlJob() {}

    public static void main(String[] arguments) throws IOException {
        Path answers = Path.of(arguments[0]);
        Path unfinished = answers.resolve("unfinished");
        try (SparkSession spark = SparkSession.builder().getOrCreate();
                BufferedReader statements = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
            int count = 0;
            for (String statement = statements.readLine(); statement != null; statement = statements.readLine()) {
                String kind = ".rows";
                try (PrintWriter out = new PrintWriter(Files.newBufferedWriter(unfinished))) {
                    try {
                        for (Row row : spark.sql(statement).collectAsList()) {
                            out.println(row.mkString("|"));
                        }
                    } catch (Exception | LinkageError e) {
                        e.printStackTrace(out);
                        kind = ".failure";
                    }
                }
                Files.move(unfinished, answers.resolve(++count + kind));
            }
        }
    }
}
