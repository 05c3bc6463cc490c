package io.firth.server.simulation;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import io.firth.server.simulation.ModelBucket.Effect;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Which write must come before which, for the rows and the statements' reads to be what they were. There is an order if that has no cycle. */
final class SerialOrder {
    private final SetMultimap<Write, Write> later = LinkedHashMultimap.create();
    private final Map<List<Write>, String> reasons = new HashMap<>();

    SerialOrder(Collection<ModelBucket> buckets, List<Write> writes) {
        buckets.forEach(this::orderWriters);
        for (Write write : writes) {
            if (!write.finishedIn.isEmpty()) {
                write.reads.forEach(read -> buckets.forEach(bucket -> orderReader(write, read, bucket)));
            }
        }
    }

    private void add(Write first, Write second, String reason) {
        if (first != null && first != second && later.put(first, second)) {
            reasons.put(List.of(first, second), reason);
        }
    }

    private void orderWriters(ModelBucket bucket) {
        String reason = "wrote " + bucket + " before";
        Map<Long, Write> lastByKey = new TreeMap<>();
        Write lastClearing = null;
        for (Effect effect : bucket.effects()) {
            add(lastClearing, effect.write(), reason);
            if (effect.clears()) {
                lastByKey.values().forEach(earlier -> add(earlier, effect.write(), reason));
                lastByKey.clear();
                lastClearing = effect.write();
            }
            effect.written().forEach(key -> add(lastByKey.put(key, effect.write()), effect.write(), reason));
        }
    }

    private void orderReader(Write reader, Write.Read read, ModelBucket bucket) {
        if (!bucket.place.table().equals(read.table()) || !Write.covers(read.partition(), bucket.place)) {
            return;
        }
        String seen = "was read in " + bucket + " by";
        String missed = "read " + bucket + " before";
        for (Effect effect : bucket.effects()) {
            if (read.keys().isEmpty()
                    ? effect.changed().isEmpty()
                    : Collections.disjoint(read.keys(), effect.changed())) {
                continue;
            }
            if (effect.isIn(read.cut())) {
                add(effect.write(), reader, seen);
            } else {
                add(reader, effect.write(), missed);
            }
        }
    }

    void check() {
        Set<Write> done = new HashSet<>();
        List.copyOf(later.keySet()).forEach(write -> visit(write, new ArrayList<>(), done));
    }

    private void visit(Write write, List<Write> path, Set<Write> done) {
        if (done.contains(write)) {
            return;
        }
        int first = path.indexOf(write);
        path.add(write);
        if (first >= 0) {
            Rule.STATEMENTS_ARE_SERIALIZABLE.check(false, "%s", describe(path.subList(first, path.size())));
        }
        later.get(write).forEach(next -> visit(next, path, done));
        path.remove(path.size() - 1);
        done.add(write);
    }

    private String describe(List<Write> cycle) {
        StringBuilder text = new StringBuilder(cycle.get(0).toString());
        for (int i = 1; i < cycle.size(); i++) {
            text.append(i == 1 ? " " : ", which ")
                    .append(reasons.get(cycle.subList(i - 1, i + 1)))
                    .append(' ')
                    .append(cycle.get(i));
        }
        return text.toString();
    }
}
