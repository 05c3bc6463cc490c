package io.firth.gateway.read;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import io.firth.client.Delivery;
import java.time.Duration;
import java.util.List;

/** An answer that is being filled with records. */
public interface Page {
    /** Below the 4 MiB that gRPC clients take by default. */
    int BYTES = 3 << 20;

    int DEFAULT_RECORDS = 1000;
    int MAX_RECORDS = 10_000;
    Duration LONGEST_WAIT = Duration.ofSeconds(20);

    /** Returns false, without taking it, if the record does not fit. The first always does. */
    boolean add(Delivery record);

    /** Returns those that did not fit. */
    default List<Delivery> fill(List<Delivery> records) {
        int taken = 0;
        while (taken < records.size() && add(records.get(taken))) {
            taken++;
        }
        return records.subList(taken, records.size());
    }

    static int checkLimit(long records) {
        if (records < 1 || records > MAX_RECORDS) {
            throw INVALID_ARGUMENT.error("A request may ask for 1 to %,d records, not %d.", MAX_RECORDS, records);
        }
        return (int) records;
    }

    static Duration checkWait(Duration wait) {
        if (wait.isNegative() || wait.compareTo(LONGEST_WAIT) > 0) {
            throw INVALID_ARGUMENT.error("A request may wait for 0 to %d seconds.", LONGEST_WAIT.toSeconds());
        }
        return wait;
    }
}
