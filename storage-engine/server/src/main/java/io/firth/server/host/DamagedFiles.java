package io.firth.server.host;

import com.google.common.collect.Lists;
import io.firth.disk.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The files that running replicas have found damaged, for as long as they have them. Each also gets an empty note of its name, so that
 * the next start knows what to check first. Thread-safe.
 */
final class DamagedFiles {
    private static final Logger log = LoggerFactory.getLogger(DamagedFiles.class);

    private final Path notes;

    /** By group, then file: what is wrong with it. */
    private final Map<Integer, Map<Path, String>> found = new ConcurrentHashMap<>();

    DamagedFiles(Path notes) {
        this.notes = notes;
    }

    /** Returns whether it is news. */
    synchronized boolean add(int group, Path file, String description) {
        boolean isNews = of(group).putIfAbsent(file, description) == null;
        if (isNews) {
            try {
                Disk.createFolder(notesOf(group));
                Disk.replace(notesOf(group).resolve(file.getFileName()), new byte[0]);
            } catch (IOException e) {
                log.warn("Cannot note for the next start that {} is damaged: {}", file, e.toString());
            }
        }
        return isNews;
    }

    /** Of one of them. */
    Optional<String> describe(int group) {
        return of(group).values().stream().findFirst();
    }

    void retain(int group, Predicate<Path> inUse) {
        of(group).keySet().removeIf(inUse.negate());
    }

    /** The names of those that were found before. A replay or an operator may have mended them since. */
    List<Path> noted(int group) throws IOException {
        return Lists.transform(Disk.list(notesOf(group)), Path::getFileName);
    }

    /** For a noted file that has passed its check, or is gone. */
    synchronized void clear(int group, Path name) throws IOException {
        if (of(group).keySet().stream().noneMatch(file -> file.endsWith(name))) {
            Files.deleteIfExists(notesOf(group).resolve(name));
        }
    }

    private Path notesOf(int group) {
        return notes.resolve(Integer.toString(group));
    }

    private Map<Path, String> of(int group) {
        return found.computeIfAbsent(group, first -> new ConcurrentSkipListMap<>());
    }
}
