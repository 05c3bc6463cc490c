package io.firth.server.coordinator.commit;

import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.Comparator.comparingLong;

import com.google.common.collect.Comparators;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import io.firth.commit.Owners;
import io.firth.commit.RefusalMessages;
import io.firth.proto.CoordinatorState;
import io.firth.proto.Property;
import io.firth.proto.PropertyUpdate;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.TableListener;
import io.firth.spec.TableSpec;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The properties that commits set by compare-and-set, which is how a repeated or stale commit is told from a new one.
 */
public final class CommitProperties implements TableListener {

    static final int MAX_PER_OWNER = 100_000;
    private static final int MAX_VALUE_BYTES_PER_OWNER = 8 << 20;

    /** Its number is the last commit that set a property which its owner has forgotten since. It takes no room. */
    private static final String FORGOTTEN = "#forgotten";

    private final SortedMap<String, SortedMap<String, Property>> byOwner = new TreeMap<>();

    private final UnownedProperties unowned;

    public CommitProperties(Catalog catalog, CoordinatorState saved) {
        unowned = new UnownedProperties(saved);
        saved.getPropertiesList().forEach(this::put);
        catalog.addListener(this);
    }

    public void saveTo(CoordinatorState.Builder state) {
        unowned.saveTo(state);
        byOwner.values().forEach(owned -> state.addAllProperties(owned.values()));
    }

    /** By name. */
    public Map<String, Property> of(String owner) {
        return Collections.unmodifiableMap(byOwner.getOrDefault(owner, Collections.emptySortedMap()));
    }

    /** One that is not set has the number 0, and no time. */
    public Property get(String owner, String name) {
        return of(owner).getOrDefault(name, Property.getDefaultInstance());
    }

    /**
     * Returns whether the commit that has these is a repeat of one that took effect. It refuses one that may not be
     * made.
     */
    public boolean areRepeated(List<PropertyUpdate> updates, long now) {
        boolean repeated = false;
        for (PropertyUpdate update : updates) {
            Property given = update.getProperty();
            Optional<Property> stored = given.getOwner().isEmpty()
                    ? unowned.find(given.getName(), now)
                    : Optional.ofNullable(of(given.getOwner()).get(given.getName()));
            boolean absent = stored.isEmpty();
            long number = stored.map(Property::getNumber).orElse(0L);
            boolean allowed = switch (update.getTest()) {
                case ANY -> true;
                case ABOVE -> {
                    repeated |= !absent && given.getNumber() <= number;
                    yield !absent || !mayBeForgotten(update);
                }
                case FIRST -> {
                    repeated |= !absent;
                    yield absent || given.getNumber() == number;
                }
                case NEXT -> given.getNumber() == number + 1;
                case SAME -> !absent && given.getNumber() == number;
                case UNRECOGNIZED ->
                    throw UNSUPPORTED.error("This server does not know a commit's test of a property.");
            };
            if (!allowed) {
                throw RefusalMessages.toException(update.getRefusal());
            }
        }
        return repeated;
    }

    private boolean mayBeForgotten(PropertyUpdate update) {
        Property forgotten = of(update.getProperty().getOwner()).get(FORGOTTEN);
        return update.getProperty().getForgettable()
                && forgotten != null
                && forgotten.getNumber() >= update.getNotBefore();
    }

    private int count(String owner) {
        return of(owner).size() - (of(owner).containsKey(FORGOTTEN) ? 1 : 0);
    }

    private Stream<Property> forgettable(String owner) {
        return of(owner).values().stream().filter(Property::getForgettable);
    }

    void checkRoom(List<PropertyUpdate> updates) {
        Multimaps.index(Lists.transform(updates, PropertyUpdate::getProperty), Property::getOwner)
                .asMap()
                .forEach((owner, given) -> {
                    Map<String, Property> stored = of(owner);
                    long added = given.stream()
                            .filter(one -> !stored.containsKey(one.getName()))
                            .count();
                    long excess = count(owner) + added - MAX_PER_OWNER;
                    if (!owner.isEmpty()
                            && excess > 0
                            && forgettable(owner).limit(excess).count() < excess) {
                        throw LIMIT_EXCEEDED.error(
                                "A table remembers up to %,d txnAppIds, and a connector as many tables. The %s has that many.",
                                MAX_PER_OWNER, owner);
                    }
                    long grown = given.stream()
                            .mapToLong(one -> valueBytes(one) - valueBytes(get(owner, one.getName())))
                            .sum();
                    if (grown > 0
                            && stored.values().stream()
                                                    .mapToLong(CommitProperties::valueBytes)
                                                    .sum()
                                            + grown
                                    > MAX_VALUE_BYTES_PER_OWNER) {
                        throw LIMIT_EXCEEDED.error("The position of the %s would pass its limit of 8 MiB.", owner);
                    }
                });
    }

    private static long valueBytes(Property property) {
        return property.getValue().isEmpty()
                ? 0
                : (long) property.getName().length() + property.getValue().size();
    }

    /** {@code commit} is the number that the commit has in its table. */
    void set(List<PropertyUpdate> updates, long commit, long now) {
        for (PropertyUpdate update : updates) {
            Property given = update.getProperty();
            if (update.getTest() == PropertyUpdate.Test.ANY && given.getValue().isEmpty()) {
                remove(given.getOwner(), given.getName());
            } else {
                put(given.toBuilder().setCommit(commit).setSetAt(now).build());
            }
        }
        updates.stream()
                .map(update -> update.getProperty().getOwner())
                .filter(owner -> !owner.isEmpty())
                .distinct()
                .forEach(this::forgetExcess);
        unowned.trim(now);
    }

    /** Those that were set longest ago. */
    private void forgetExcess(String owner) {
        int excess = count(owner) - MAX_PER_OWNER;
        if (excess > 0) {
            for (Property old : forgettable(owner)
                    .collect(Comparators.least(
                            excess, comparingLong(Property::getCommit).thenComparing(Property::getName)))) {
                remove(owner, old.getName());
                put(Property.newBuilder()
                        .setOwner(owner)
                        .setName(FORGOTTEN)
                        .setNumber(Math.max(get(owner, FORGOTTEN).getNumber(), old.getCommit()))
                        .build());
            }
        }
    }

    public void put(Property property) {
        if (property.getOwner().isEmpty()) {
            unowned.put(property);
        } else {
            byOwner.computeIfAbsent(property.getOwner(), absent -> new TreeMap<>())
                    .put(property.getName(), property);
        }
    }

    public void remove(String owner, String name) {
        if (owner.isEmpty()) {
            unowned.remove(name);
        } else {
            Optional.ofNullable(byOwner.get(owner)).ifPresent(owned -> owned.remove(name));
        }
    }

    /** All that an owner has. */
    public void forget(String owner) {
        byOwner.remove(owner);
    }

    @Override
    public void deleted(List<TableSpec> tables) {
        tables.forEach(table -> forget(Owners.table(table.id())));
    }
}
