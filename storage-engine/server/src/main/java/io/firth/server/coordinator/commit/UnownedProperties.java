package io.firth.server.coordinator.commit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.proto.CoordinatorState;
import io.firth.proto.PackedProperties;
import io.firth.proto.Property;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * The properties without an owner, such as idempotency keys. Each is kept for a day, and all but the latest in 16
 * bytes.
 */
final class UnownedProperties {
    static final long KEEP_MILLIS = Duration.ofDays(1).toMillis();
    private static final int PER_PACK = 1 << 16;

    /** Two million: more than half an hour of a thousand commits a second. */
    private static final int MAX_PACKS = 32;

    private static final int ENTRY_BYTES = 2 * Long.BYTES;

    /** By name, the oldest first. */
    private final Map<String, Property> latest = new LinkedHashMap<>();

    /** The oldest first. */
    private final Deque<PackedProperties> packs;

    UnownedProperties(CoordinatorState saved) {
        packs = new ArrayDeque<>(saved.getPackedPropertiesList());
    }

    void saveTo(CoordinatorState.Builder state) {
        state.addAllProperties(latest.values()).addAllPackedProperties(packs);
    }

    /** A packed one has only its number, and the time of the latest in its pack. */
    Optional<Property> find(String name, long now) {
        return Optional.ofNullable(latest.get(name))
                .or(() -> findPacked(hash(name)))
                .filter(property -> property.getSetAt() > now - KEEP_MILLIS);
    }

    private Optional<Property> findPacked(long hash) {
        for (Iterator<PackedProperties> newestFirst = packs.descendingIterator(); newestFirst.hasNext(); ) {
            PackedProperties pack = newestFirst.next();
            LongBuffer entries = pack.getEntries().asReadOnlyByteBuffer().asLongBuffer();
            for (int low = 0, high = entries.limit() / 2; low < high; ) {
                int middle = (low + high) >>> 1;
                long found = entries.get(2 * middle);
                if (found == hash) {
                    return Optional.of(Property.newBuilder()
                            .setNumber(entries.get(2 * middle + 1))
                            .setSetAt(pack.getSetAt())
                            .build());
                }
                if (found < hash) {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
        }
        return Optional.empty();
    }

    private static long hash(String name) {
        return Hashing.sha256().hashString(name, UTF_8).asLong();
    }

    void put(Property property) {
        remove(property.getName());
        latest.put(property.getName(), property);
    }

    void remove(String name) {
        latest.remove(name);
    }

    void trim(long now) {
        Iterator<Property> oldest = latest.values().iterator();
        while (oldest.hasNext() && oldest.next().getSetAt() <= now - KEEP_MILLIS) {
            oldest.remove();
        }
        if (latest.size() > 2 * PER_PACK) {
            pack(List.copyOf(latest.values()).subList(0, PER_PACK));
        }
        while (packs.size() > MAX_PACKS || (!packs.isEmpty() && packs.element().getSetAt() <= now - KEEP_MILLIS)) {
            packs.remove();
        }
    }

    private void pack(List<Property> oldest) {
        SortedMap<Long, Long> numbers = new TreeMap<>();
        for (Property property : oldest) {
            numbers.put(hash(property.getName()), property.getNumber());
            remove(property.getName());
        }
        ByteBuffer entries = ByteBuffer.allocate(numbers.size() * ENTRY_BYTES);
        numbers.forEach((hash, number) -> entries.putLong(hash).putLong(number));
        packs.add(PackedProperties.newBuilder()
                .setEntries(UnsafeByteOperations.unsafeWrap(entries.array()))
                .setSetAt(oldest.get(oldest.size() - 1).getSetAt())
                .build());
    }
}
