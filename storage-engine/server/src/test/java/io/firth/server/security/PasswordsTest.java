package io.firth.server.security;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.UNAUTHENTICATED;
import static io.firth.ErrorCode.UNAVAILABLE;
import static io.firth.testing.Refusals.assertRefused;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PasswordsTest {
    private static final String ALICE = line("alice", "old");
    private static final String BOB = line("bob", "his");

    @TempDir
    Path folder;

    private Path file;
    private Passwords passwords;

    @BeforeEach
    void start() throws IOException {
        file = Files.write(folder.resolve("passwords"), List.of(ALICE, BOB));
        passwords = new Passwords(file);
    }

    private static PasswordHash hash(String password) {
        return PasswordHash.of(password, 10);
    }

    private static String line(String user, String password) {
        return PasswordFile.line(user, hash(password));
    }

    private static String basic(String login) {
        return "Basic " + Base64.getEncoder().encodeToString(login.getBytes(UTF_8));
    }

    private void save(String... lines) throws IOException {
        Files.write(file, List.of(lines));
        passwords.reload();
    }

    @Test
    void anAppendedLineReplacesThePasswordAndLaterEditsStillCount() throws IOException {
        Passwords.Login alice = passwords.logIn(basic("alice:old"));
        Passwords.Login bob = passwords.logIn(basic("bob:his"));
        String appended = line("alice", "new");
        save(ALICE, BOB, appended);
        assertRefused(UNAUTHENTICATED, "wrong", () -> passwords.logIn(basic("alice:old")));
        assertRefused(UNAUTHENTICATED, "another password", () -> passwords.checkStillValid(alice));
        assertThat(passwords.isChecked(basic("bob:his"))).isTrue();
        passwords.checkStillValid(bob);

        save(ALICE, appended);
        assertRefused(UNAUTHENTICATED, "removed", () -> passwords.checkStillValid(bob));
        assertThat(passwords.isChecked(basic("bob:his"))).isFalse();
        assertThat(passwords.problem()).isEmpty();
        assertThat(new Passwords(file).logIn(basic("alice:new")).user()).isEqualTo("alice");
    }

    @ParameterizedTest
    @ValueSource(strings = {"carol", "carol:plain", ":", "<<<<<<< HEAD", "carol:pbkdf2-sha256:10:cut"})
    void aBadLineKeepsNoRemovedUserInAndNoOtherOut(String bad) throws IOException {
        Passwords.Login bob = passwords.logIn(basic("bob:his"));
        save(bad, ALICE);
        assertRefused(UNAUTHENTICATED, "removed", () -> passwords.checkStillValid(bob));
        for (Passwords either : List.of(passwords, new Passwords(file))) {
            assertThat(either.logIn(basic("alice:old")).user()).isEqualTo("alice");
            assertThat(either.problem().orElseThrow()).startsWith("Line 1 ").doesNotContain("carol");
        }
    }

    @Test
    void aUserWhoseLastLineIsBadLosesTheOldPassword() throws IOException {
        Passwords.Login alice = passwords.logIn(basic("alice:old"));
        save(ALICE, BOB, "alice:new");
        assertRefused(UNAUTHENTICATED, "alice", () -> passwords.checkStillValid(alice));
    }

    @Test
    void nobodyGetsInWhileTheFileCannotBeRead() throws IOException {
        Passwords.Login bob = passwords.logIn(basic("bob:his"));
        Files.writeString(file, "# Zoë\n" + BOB, StandardCharsets.ISO_8859_1);
        passwords.reload();
        assertRefused(UNAVAILABLE, "password file", () -> passwords.logIn(basic("bob:his")));
        Files.delete(file);
        passwords.reload();
        assertRefused(UNAVAILABLE, "password file", () -> passwords.checkStillValid(bob));
        assertThat(passwords.problem()).isPresent();
        assertRefused(INVALID_ARGUMENT, "does not exist", () -> new Passwords(file));

        save(ALICE, BOB);
        passwords.checkStillValid(bob);
        assertThat(passwords.problem()).isEmpty();
    }

    @Test
    void anotherKindOfFileStopsTheStart() throws IOException {
        Files.writeString(file, "tls.key: server.key\n");
        assertRefused(INVALID_OPTION, "Line 1", () -> new Passwords(file));
    }

    @Test
    void anEditReplacesEveryLineOfItsUserAndKeepsTheRest() throws IOException {
        Files.writeString(file, "\uFEFF# Staff\r\n" + ALICE + "\r\n alice : typo\r\n" + BOB);
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r-----"));
        Path link = Files.createSymbolicLink(folder.resolve("link"), file);
        PasswordHash changed = hash("new");

        assertThat(PasswordFile.put(link, "alice", changed).problem()).isEmpty();
        assertThat(Files.readAllLines(file)).containsExactly("# Staff", BOB, "alice:" + changed);
        assertThat(PasswordFile.remove(link, "bob").users()).containsOnlyKeys("alice");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                .isEqualTo("rw-r-----");
        assertThat(link).isSymbolicLink();
    }

    @Test
    void aNewFileIsPrivate() throws IOException {
        Path fresh = folder.resolve("fresh");
        assertThat(PasswordFile.put(fresh, "alice", hash("a")).users()).containsOnlyKeys("alice");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(fresh)))
                .isEqualTo("rw-------");
    }

    @Test
    void aRefusedEditChangesNothing() throws IOException {
        assertRefused(INVALID_ARGUMENT, "Did you mean 'alice'?", () -> PasswordFile.remove(file, "alcie"));
        assertRefused(INVALID_ARGUMENT, "name", () -> PasswordFile.put(file, "a\nb", hash("a")));
        Path lock = Files.createFile(folder.resolve("passwords.new"));
        assertRefused(IN_USE, "passwords.new", () -> PasswordFile.remove(file, "bob"));
        assertThat(lock).exists();
        assertThat(Files.readAllLines(file)).containsExactly(ALICE, BOB);
    }
}
