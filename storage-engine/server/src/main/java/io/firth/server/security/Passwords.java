package io.firth.server.security;

import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.UNAUTHENTICATED;
import static io.firth.ErrorCode.UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Maps;
import com.google.common.hash.HashCode;
import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import com.google.common.util.concurrent.UncheckedExecutionException;
import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.FirthException;
import io.firth.disk.TextInput;
import java.io.IOException;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Checks logins against the password file as it was last read. Thread-safe. */
final class Passwords {
    private static final Logger log = LoggerFactory.getLogger(Passwords.class);
    private static final int REMEMBERED_LOGINS = 10_000;
    private static final Duration TURN = Duration.ofSeconds(2);
    private static final String UNREADABLE =
            "The server cannot read its password file, so it takes no password. Its log says why.";

    /** Takes as long as a real one, so that the time of a refusal does not tell who is a user. */
    private static final PasswordHash NOBODY = new PasswordHash(PasswordHash.ROUNDS, new byte[16], new byte[0]);

    /** A user who has given the password of this hash. */
    record Login(String user, PasswordHash hash) {}

    /** One reading of the file, and the logins that were checked against it, by a keyed hash of each. */
    private record Edition(String text, PasswordFile file, Cache<HashCode, Optional<Login>> checked) {
        Edition(String text) {
            this(
                    text,
                    PasswordFile.parse(text),
                    CacheBuilder.newBuilder().maximumSize(REMEMBERED_LOGINS).build());
        }

        boolean has(Login login) {
            return login.hash().equals(file.users().get(login.user()));
        }
    }

    private final Path file;
    private final HashFunction disguise = Hashing.hmacSha256(new SecureRandom().generateSeed(32));

    /** Guessing must not take every core. */
    private final Semaphore hashing = new Semaphore(1, true);

    private volatile Edition edition;
    private volatile boolean unreadable;

    /** Refuses a file that cannot be read, or that has lines and not one user: it is probably another file. */
    Passwords(Path file) {
        this.file = file;
        edition = new Edition(read());
        if (edition.file().users().isEmpty() && problem().isPresent()) {
            throw INVALID_OPTION.error("%s: %s", file, problem().get());
        }
        logProblem();
    }

    private String read() {
        TextInput.checkReadable(file, "password file");
        try {
            return TextInput.read(file);
        } catch (IOException e) {
            throw INVALID_OPTION.causedBy(e, "The password file %s cannot be read: %s", file, e);
        }
    }

    /** One thread at a time. */
    void reload() {
        String text;
        try {
            text = read();
        } catch (FirthException e) {
            if (!unreadable) {
                log.error("Nobody can log in with a password: {}", e.getMessage());
            }
            unreadable = true;
            return;
        }
        boolean changed = !text.equals(edition.text());
        if (changed) {
            Edition next = new Edition(text);
            // Or a change for one user would have every client's password hashed again.
            next.checked()
                    .putAll(Maps.filterValues(
                            edition.checked().asMap(),
                            login -> login.filter(next::has).isPresent()));
            edition = next;
        }
        unreadable = false;
        if (changed) {
            logProblem();
        }
    }

    private void logProblem() {
        problem().ifPresent(problem -> log.error("{}: {}", file, problem));
    }

    Optional<String> problem() {
        return unreadable ? Optional.of(UNREADABLE) : edition.file().problem();
    }

    /** Clients try again after this refusal, so they outlast a file that is away for a moment. */
    private Edition current() {
        if (unreadable) {
            throw UNAVAILABLE.error(UNREADABLE);
        }
        return edition;
    }

    /** Whether {@link #logIn} would return at once. */
    boolean isChecked(String authorization) {
        return edition.checked().asMap().containsKey(disguise.hashString(authorization, UTF_8));
    }

    /** Takes an HTTP basic authorization. */
    Login logIn(String authorization) {
        Edition current = current();
        try {
            return current.checked()
                    .get(disguise.hashString(authorization, UTF_8), () -> check(current, authorization))
                    .orElseThrow(() -> UNAUTHENTICATED.error("The user or the password is wrong."));
        } catch (ExecutionException | UncheckedExecutionException e) {
            throw FirthException.of(e);
        }
    }

    void checkStillValid(Login login) {
        if (!current().has(login)) {
            throw UNAUTHENTICATED.error(
                    "The user '%s' was removed, or was given another password, during this call.", login.user());
        }
    }

    private Optional<Login> check(Edition current, String authorization) {
        List<String> given = Splitter.on(':').limit(2).splitToList(decode(authorization));
        if (given.size() < 2) {
            return Optional.empty();
        }
        if (!Uninterruptibles.tryAcquireUninterruptibly(hashing, TURN)) {
            throw UNAVAILABLE.error("The server is busy checking passwords.");
        }
        try {
            PasswordHash hash = current.file().users().getOrDefault(given.get(0), NOBODY);
            return hash.matches(given.get(1)) ? Optional.of(new Login(given.get(0), hash)) : Optional.empty();
        } finally {
            hashing.release();
        }
    }

    private static String decode(String authorization) {
        try {
            return authorization.regionMatches(true, 0, "Basic ", 0, 6)
                    ? new String(
                            Base64.getDecoder()
                                    .decode(authorization.substring(6).strip()),
                            UTF_8)
                    : "";
        } catch (IllegalArgumentException notBase64) {
            return "";
        }
    }
}
