package io.firth.spec;

import static com.google.common.base.Preconditions.checkState;
import static io.firth.ErrorCode.INVALID_OPTION;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Strings;
import com.google.common.io.Files;
import java.util.Comparator;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Checks and compares where lakes are to go. A location is stored, shown and logged, so it must hold no secret. */
public final class Locations {
    /** A query, or {@code user:password@}. Azure's {@code container@account} has no colon, and a password may have slashes. */
    private static final Pattern WITH_SECRET =
            Pattern.compile("(?is)(?!file:)[a-z][a-z0-9+.-]+:(.*\\?.*|//[^/@:\\[]*:(?![0-9]*/).*@.*)");

    private static final Pattern PARTS = Pattern.compile("(?s)(?:([A-Za-z][A-Za-z0-9+.-]*):)?(?://([^/]*))?(.*)");

    /** Schemes that reach the same files as another. */
    private static final Map<String, String> SAME_STORE =
            Map.of("", "file", "s3a", "s3", "s3n", "s3", "abfss", "abfs", "wasb", "abfs", "wasbs", "abfs");

    private Locations() {}

    /** Whether it has a scheme, and is not a plain path. */
    public static boolean isUri(String location) {
        return location.matches("(?s)[A-Za-z][A-Za-z0-9+.-]+:/.*");
    }

    /**
     * One spelling for all that name the same folder. It ends in a slash, so one folder contains another exactly if it is a
     * prefix of it. Links are not followed.
     */
    public static String folder(String location) {
        Matcher parts = PARTS.matcher(location);
        checkState(parts.matches());
        String scheme = Ascii.toLowerCase(Strings.nullToEmpty(parts.group(1)));
        String store = SAME_STORE.getOrDefault(scheme, scheme);
        String host = store.equals("file")
                ? ""
                : Ascii.toLowerCase(Strings.nullToEmpty(parts.group(2))).replace(".blob.core.", ".dfs.core.");
        String path = Files.simplifyPath("/" + parts.group(3));
        return store + "://" + host + (path.equals("/") ? path : path + "/");
    }

    public static boolean isWithin(String location, String folder) {
        return folder(location).startsWith(folder(folder));
    }

    /** Where a location is after some folders have moved, which are given by where they were. It goes with the innermost. */
    public static String moved(String location, Map<String, String> folders) {
        return folders.entrySet().stream()
                .filter(move -> isWithin(location, move.getKey()))
                .max(Comparator.comparing((Map.Entry<String, String> move) ->
                                folder(move.getKey()).length())
                        .thenComparing(Map.Entry::getKey))
                .filter(move -> !folder(move.getKey()).equals(folder(move.getValue())))
                .map(move -> CharMatcher.is('/')
                        .trimTrailingFrom(move.getValue() + "/"
                                + folder(location)
                                        .substring(folder(move.getKey()).length())))
                .orElse(location);
    }

    /** Returns the location. A refusal does not quote it. */
    public static String withoutSecret(String option, String location) {
        if (WITH_SECRET.matcher(location).matches()) {
            throw INVALID_OPTION.error(
                    "Option '%s' has a query or a password in its URI, where everyone could read it. Leave that out, and give"
                            + " credentials as hadoop.<key> options of the catalog and the server.",
                    option);
        }
        return location;
    }
}
