package io.firth.spec;

import static io.firth.spec.TableOptions.LAKE_ENABLED;
import static io.firth.spec.TableOptions.LAKE_FORMAT;
import static io.firth.spec.TableOptions.LAKE_FRESHNESS;
import static io.firth.spec.TableOptions.LAKE_RETENTION;
import static io.firth.spec.TableOptions.LOG_TTL;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import io.firth.proto.AlterTable;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Converts between a table's options as users declare them and as they are stored. What a declaration implies is
 * spelled out before it is sent, so a stored table never changes its meaning.
 */
public final class DeclaredOptions {
    private static final List<Option<Duration>> DURATIONS = List.of(
            LOG_TTL,
            LAKE_FRESHNESS,
            LAKE_RETENTION,
            TableOptions.ROW_TTL,
            TableOptions.TOPIC_COMPACT_LAG,
            TableOptions.TOPIC_TOMBSTONES);

    private DeclaredOptions() {}

    /** The options to store for a new table. */
    public static Map<String, String> toStore(Map<String, String> declared) {
        checkDurations(declared);
        Map<String, String> options = new HashMap<>(declared);
        if (names(declared.keySet(), LAKE_FORMAT) && !names(declared.keySet(), LAKE_ENABLED)) {
            options.put(LAKE_ENABLED.name(), "true");
        }
        return options;
    }

    /** The change that sets some options and returns others to their defaults. */
    public static AlterTable.Builder alteration(TableSpec table, Map<String, String> set, Collection<String> unset) {
        return ofOptions(
                        table,
                        Maps.filterKeys(set, name -> !UserProperties.isOne(name)),
                        unset.stream()
                                .filter(name -> !UserProperties.isOne(name))
                                .toList())
                .putAllSetProperties(Maps.filterKeys(set, UserProperties::isOne))
                .addAllUnsetProperties(
                        unset.stream().filter(UserProperties::isOne).toList());
    }

    private static AlterTable.Builder ofOptions(TableSpec table, Map<String, String> set, Collection<String> unset) {
        checkDurations(set);
        AlterTable.Builder change =
                AlterTable.newBuilder().setTableId(table.id()).putAllSet(set);
        Collection<String> stored = table.meta().getOptionsMap().keySet();
        boolean turnsLakeOn = !names(unset, LAKE_FORMAT)
                && !names(set.keySet(), LAKE_ENABLED)
                && (names(unset, LAKE_ENABLED)
                        ? names(set.keySet(), LAKE_FORMAT) || names(stored, LAKE_FORMAT)
                        : names(set.keySet(), LAKE_FORMAT) && !names(stored, LAKE_ENABLED));
        if (turnsLakeOn) {
            change.putSet(LAKE_ENABLED.name(), "true");
        }
        unset.stream().filter(name -> !(turnsLakeOn && is(name, LAKE_ENABLED))).forEach(change::addUnset);
        return change;
    }

    /** What would make the table again, with each retention that applies to it by default. */
    public static SortedMap<String, String> of(TableSpec table) {
        SortedMap<String, String> options = new TreeMap<>(table.meta().getOptionsMap());
        options.putAll(table.meta().getPropertiesMap());
        if (table.logRetention().isPresent()) {
            options.put(LOG_TTL.name(), table.logTtl());
        }
        if (table.hasLake()) {
            options.putIfAbsent(LAKE_RETENTION.name(), requireNonNull(LAKE_RETENTION.fallback()));
        } else if (options.containsKey(LAKE_FORMAT.name())) {
            options.putIfAbsent(LAKE_ENABLED.name(), "false");
        }
        for (Option<Duration> option : DURATIONS) {
            options.computeIfPresent(option.name(), (name, stored) -> stored.replaceFirst("M\\s*$", "min"));
        }
        return options;
    }

    private static void checkDurations(Map<String, String> declared) {
        declared.forEach((name, value) -> DURATIONS.stream()
                .filter(option -> is(name, option))
                .forEach(option -> Option.duration(option.name()).parse(value)));
    }

    private static boolean names(Collection<String> names, Option<?> option) {
        return names.stream().anyMatch(name -> is(name, option));
    }

    private static boolean is(String name, Option<?> option) {
        return name.strip().equalsIgnoreCase(option.name());
    }
}
