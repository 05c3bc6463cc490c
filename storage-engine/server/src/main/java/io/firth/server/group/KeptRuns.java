package io.firth.server.group;

import io.firth.batch.RowBatch;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Divides a batch into the runs of records that stay, and the gaps between them. */
final class KeptRuns {
    /** {@code rows} is null for a gap. */
    record Run(long baseOffset, int length, @Nullable RowBatch rows) {}

    private KeptRuns() {}

    static List<Run> of(RowBatch batch, long baseOffset, LongPredicate gone) {
        List<Run> runs = new ArrayList<>();
        int from = 0;
        while (from < batch.rows()) {
            boolean gap = gone.test(baseOffset + from);
            int to = from + 1;
            while (to < batch.rows() && gone.test(baseOffset + to) == gap) {
                to++;
            }
            runs.add(new Run(
                    baseOffset + from,
                    to - from,
                    gap
                            ? null
                            : asInserts(batch.gather(IntStream.range(from, to).toArray()))));
            from = to;
        }
        return runs;
    }

    /** Without a list of change types, if it needs none. */
    private static RowBatch asInserts(RowBatch run) {
        boolean onlyRows =
                IntStream.range(0, run.rows()).allMatch(row -> run.change(row).isAfterImage());
        return onlyRows ? new RowBatch(run.rows(), run.columns()) : run;
    }
}
