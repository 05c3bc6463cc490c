package io.firth.server.security;

import io.firth.FirthException;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Base64;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import org.jspecify.annotations.Nullable;

/** A salted PBKDF2 hash, written as {@code pbkdf2-sha256:ROUNDS:SALT:HASH}. */
public record PasswordHash(int rounds, byte[] salt, byte[] hash) {
    /** What OWASP asks for. */
    static final int ROUNDS = 600_000;

    private static final Pattern TEXT =
            Pattern.compile("pbkdf2-sha256:([1-9]\\d{0,6}):([A-Za-z0-9+/]{22}):([A-Za-z0-9+/]{43})");
    private static final SecureRandom SALTS = new SecureRandom();

    public static PasswordHash of(String password) {
        return of(password, ROUNDS);
    }

    public static PasswordHash of(String password, int rounds) {
        byte[] salt = new byte[16];
        SALTS.nextBytes(salt);
        return new PasswordHash(rounds, salt, derive(password, salt, rounds));
    }

    static Optional<PasswordHash> parse(String text) {
        Matcher parts = TEXT.matcher(text);
        return parts.matches()
                ? Optional.of(new PasswordHash(
                        Integer.parseInt(parts.group(1)),
                        Base64.getDecoder().decode(parts.group(2)),
                        Base64.getDecoder().decode(parts.group(3))))
                : Optional.empty();
    }

    boolean matches(String password) {
        return MessageDigest.isEqual(hash, derive(password, salt, rounds));
    }

    private static byte[] derive(String password, byte[] salt, int rounds) {
        try {
            return SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256")
                    .generateSecret(new PBEKeySpec(password.toCharArray(), salt, rounds, 256))
                    .getEncoded();
        } catch (GeneralSecurityException e) {
            throw FirthException.of(e);
        }
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof PasswordHash that
                && rounds == that.rounds
                && Arrays.equals(salt, that.salt)
                && Arrays.equals(hash, that.hash);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(hash);
    }

    @Override
    public String toString() {
        Base64.Encoder text = Base64.getEncoder().withoutPadding();
        return "pbkdf2-sha256:" + rounds + ":" + text.encodeToString(salt) + ":" + text.encodeToString(hash);
    }
}
