package io.firth.lake.parquet;

import io.firth.proto.Seam;
import java.util.concurrent.ThreadLocalRandom;

/** A seam's number rises with its round, and tells two workers' seams of one round apart. */
public final class SeamNumbers {
    private static final long PER_ROUND = 1_000_000_000;

    private SeamNumbers() {}

    static long random(Seam seam) {
        return seam.getRound() * PER_ROUND + ThreadLocalRandom.current().nextLong(PER_ROUND);
    }

    /** The lowest that a round has, this many rounds after that of a number. */
    public static long firstOfRound(long number, int later) {
        return (number / PER_ROUND + later) * PER_ROUND;
    }
}
