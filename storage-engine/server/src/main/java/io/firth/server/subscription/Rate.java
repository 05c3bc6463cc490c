package io.firth.server.subscription;

import java.util.NavigableMap;
import java.util.TreeMap;

/** Counts over the last ten seconds. Not thread-safe. */
final class Rate {
    private static final int SECONDS = 10;

    private final NavigableMap<Long, Long> bySecond = new TreeMap<>();

    void add(long count, long now) {
        forget(now);
        bySecond.merge(now / 1000, count, Long::sum);
    }

    double perSecond(long now) {
        forget(now);
        return bySecond.values().stream().mapToLong(count -> count).sum() / (SECONDS + now % 1000 / 1000.0);
    }

    private void forget(long now) {
        bySecond.headMap(now / 1000 - SECONDS).clear();
    }
}
