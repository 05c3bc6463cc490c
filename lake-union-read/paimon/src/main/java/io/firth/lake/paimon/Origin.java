package io.firth.lake.paimon;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Where a log table's file is from. An append table has no buckets and no order, so the file's name says it.
 *
 * @param after the snapshot that was the latest when it was written
 */
record Origin(int bucket, long after) {
    private static final Pattern IN_NAME = Pattern.compile("data-firth(\\d{1,9})-after(\\d{1,18})-.*");

    /** Empty for a file that another tool wrote. */
    static Optional<Origin> of(String fileName) {
        Matcher name = IN_NAME.matcher(fileName);
        return name.matches()
                ? Optional.of(new Origin(Integer.parseInt(name.group(1)), Long.parseLong(name.group(2))))
                : Optional.empty();
    }

    String filePrefix() {
        return "data-firth" + bucket + "-after" + after + "-";
    }
}
