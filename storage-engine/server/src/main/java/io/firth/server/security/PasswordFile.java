package io.firth.server.security;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.IN_USE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import io.firth.Spelling;
import io.firth.disk.Disk;
import io.firth.disk.TextInput;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * The text of a password file: lines of {@code USER:HASH}, of which a user's last one counts. A bad line lets nobody in, and stops no
 * other line from counting.
 *
 * @param badLines their numbers, from 1
 */
public record PasswordFile(Map<String, PasswordHash> users, List<Integer> badLines) {
    public static PasswordFile parse(String text) {
        Map<String, PasswordHash> users = new HashMap<>();
        List<Integer> bad = new ArrayList<>();
        int number = 0;
        for (String line : text.lines().map(String::strip).toList()) {
            number++;
            if (line.isEmpty() || line.startsWith("#")) {
                continue;
            }
            String user = userOf(line);
            Optional<PasswordHash> hash =
                    PasswordHash.parse(line.substring(line.indexOf(':') + 1).strip());
            if (hash.isPresent() && !user.isEmpty()) {
                users.put(user, hash.get());
            } else {
                // It was meant to replace the password of any earlier line.
                users.remove(user);
                bad.add(number);
            }
        }
        return new PasswordFile(users, bad);
    }

    private static String userOf(String line) {
        return Splitter.on(':').split(line).iterator().next().strip();
    }

    public static void checkName(String user) {
        if (!user.matches("[^:#\\p{Cntrl}][^:\\p{Cntrl}]*") || !user.equals(user.strip())) {
            throw INVALID_ARGUMENT.error(
                    "A user's name cannot be empty, hold ':', start with '#', or have spaces around it.");
        }
    }

    public static String line(String user, PasswordHash hash) {
        checkName(user);
        return user + ":" + hash;
    }

    /** Adds the user or changes the password, and returns the file as it is then. A new file is for its owner alone. */
    public static PasswordFile put(Path file, String user, PasswordHash hash) throws IOException {
        String line = line(user, hash);
        return rewrite(
                file,
                lines -> Stream.concat(without(user, lines), Stream.of(line)).toList());
    }

    /** Returns the file as it is then. */
    public static PasswordFile remove(Path file, String user) throws IOException {
        checkName(user);
        TextInput.checkReadable(file, "password file");
        return rewrite(file, lines -> {
            List<String> kept = without(user, lines).toList();
            if (kept.size() == lines.size()) {
                throw INVALID_ARGUMENT.error(
                        "%s has no user '%s'.%s",
                        file,
                        user,
                        Spelling.hint(
                                user, parse(String.join("\n", lines)).users().keySet()));
            }
            return kept;
        });
    }

    private static Stream<String> without(String user, List<String> lines) {
        return lines.stream().filter(line -> !userOf(line).equals(user));
    }

    private static PasswordFile rewrite(Path given, UnaryOperator<List<String>> edit) throws IOException {
        Path file = Files.exists(given) ? given.toRealPath() : given.toAbsolutePath();
        Path next = file.resolveSibling(file.getFileName() + ".new");
        try {
            // It is also the lock: of two edits at once, one could bring back a user whom the other has removed.
            Disk.createFile(next, Disk.PRIVATE_FILE);
        } catch (FileAlreadyExistsException e) {
            throw IN_USE.error("Another command is changing %s. If none is, delete %s.", file, next);
        }
        try {
            List<String> lines = List.of();
            if (Files.exists(file)) {
                TextInput.checkReadable(file, "password file");
                lines = TextInput.read(file).lines().toList();
            }
            String text = edit.apply(lines).stream().map(line -> line + "\n").collect(joining());
            Files.writeString(next, text, UTF_8);
            if (Files.exists(file)) {
                // The server must still be able to read it after root has changed it.
                Disk.copyAccess(file, next);
            }
            Disk.sync(next);
            Disk.rename(next, file);
            return parse(text);
        } catch (IOException | RuntimeException e) {
            Files.deleteIfExists(next);
            throw e;
        }
    }

    /** It quotes no line and names no user, so anyone may hear it. */
    public Optional<String> problem() {
        return badLines.stream()
                .findFirst()
                .map(
                        first -> "Line " + first + " of the password file is not USER:HASH"
                                + (badLines.size() > 1 ? ", nor are " + (badLines.size() - 1) + " more" : "")
                                + ". Such a line lets nobody in. Delete it, or set its user's password with 'firth password USER --file FILE'.");
    }
}
