package io.firth.lake.paimon;

import io.firth.lake.parquet.FileNames;
import io.firth.spec.TableSpec;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Where an append table's file is from. An append table has no buckets and no order, so the file's name says it.
 *
 * @param after the snapshot that was the latest when it was written
 */
record Origin(int bucket, long after) {
    private static final Pattern IN_NAME = Pattern.compile("data-firth(\\d{1,9})-after(\\d{1,18})-.*");

    /** Empty for a file that another tool wrote. */
    static Optional<Origin> of(TableSpec table, String fileName) {
        Matcher name = IN_NAME.matcher(fileName);
        return name.matches() && fileName.contains(FileNames.tagOf(table))
                ? Optional.of(new Origin(Integer.parseInt(name.group(1)), Long.parseLong(name.group(2))))
                : Optional.empty();
    }

    String filePrefix(TableSpec table) {
        return "data-firth" + bucket + "-after" + after + "-" + FileNames.tagOf(table);
    }
}
