package io.firth.server.host;

import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Predicate;

/** The files that running replicas have found damaged, for as long as they have them. Thread-safe. */
final class DamagedFiles {
    /** By group, then file: what is wrong with it. */
    private final Map<Integer, Map<Path, String>> found = new ConcurrentHashMap<>();

    /** Returns whether it is news. */
    boolean add(int group, Path file, String description) {
        return of(group).putIfAbsent(file, description) == null;
    }

    /** Of one of them. */
    Optional<String> describe(int group) {
        return of(group).values().stream().findFirst();
    }

    void retain(int group, Predicate<Path> inUse) {
        of(group).keySet().removeIf(inUse.negate());
    }

    private Map<Path, String> of(int group) {
        return found.computeIfAbsent(group, first -> new ConcurrentSkipListMap<>());
    }
}
