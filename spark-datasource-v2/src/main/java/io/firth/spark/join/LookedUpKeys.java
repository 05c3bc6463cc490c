package io.firth.spark.join;

import com.google.common.primitives.Ints;
import io.firth.commit.KeyHasher;
import io.firth.proto.Selection;
import java.util.HashSet;
import java.util.Set;
import org.apache.spark.util.AccumulatorV2;

/** Brings the hashes of the keys that a statement's tasks look up to the driver, for its commit. It stops at one more than count. */
final class LookedUpKeys extends AccumulatorV2<Long, Set<Long>> {
    private static final long serialVersionUID = 1L;

    private final HashSet<Long> hashes = new HashSet<>();

    boolean isFull() {
        return hashes.size() > KeyHasher.MAX_KEYS;
    }

    /** Of every key, if there were too many. */
    Selection selection(int[] keyColumns) {
        return isFull()
                ? Selection.getDefaultInstance()
                : Selection.newBuilder()
                        .addAllKeyColumns(Ints.asList(keyColumns))
                        .addAllKeyHashes(hashes)
                        .build();
    }

    @Override
    public void add(Long hash) {
        if (!isFull()) {
            hashes.add(hash);
        }
    }

    @Override
    public void merge(AccumulatorV2<Long, Set<Long>> other) {
        other.value().forEach(this::add);
    }

    @Override
    public Set<Long> value() {
        return hashes;
    }

    @Override
    public boolean isZero() {
        return hashes.isEmpty();
    }

    @Override
    public void reset() {
        hashes.clear();
    }

    @Override
    public LookedUpKeys copy() {
        LookedUpKeys copy = new LookedUpKeys();
        copy.merge(this);
        return copy;
    }
}
