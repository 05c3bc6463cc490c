package io.firth;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Helps with a name that is not known. It guesses only for a near miss, since a wrong guess sends the reader astray. */
@Internal
public final class Spelling {
    private static final int FAR = 1000;

    /** No name is longer, and comparing takes quadratic time. */
    private static final int LONGEST_NAME = 255;

    /** In characters. A longer list would bury the message. */
    private static final int LONGEST_LIST = 400;

    private Spelling() {}

    /** A sentence to append to an error, with a space in front: the names that were nearly typed, else all of a few, else nothing. */
    public static String hint(String typed, Collection<String> valid) {
        return hint(typed, valid, name -> "'" + name + "'");
    }

    /** {@code shown} writes a guess as the user would type it. */
    public static String hint(String typed, Collection<String> valid, UnaryOperator<String> shown) {
        int least = valid.stream().mapToInt(name -> distance(typed, name)).min().orElse(FAR);
        String guesses = valid.stream()
                .filter(name -> least < FAR && distance(typed, name) == least)
                .limit(3)
                .map(shown)
                .collect(joining(" or "));
        if (!guesses.isEmpty()) {
            return " Did you mean " + guesses + "?";
        }
        String all = String.join(", ", valid);
        return all.isEmpty() || all.length() > LONGEST_LIST ? "" : " Valid names: " + all + ".";
    }

    /** Whether a word differs from another by no more than a slip of the fingers. */
    public static boolean isNear(String typed, String name) {
        return typed.length() <= LONGEST_NAME
                && Math.abs(typed.length() - name.length()) <= 2
                && slips(typed, name) < FAR;
    }

    private static int distance(String typed, String name) {
        if (typed.length() > LONGEST_NAME) {
            return FAR;
        }
        List<String> given = Splitter.on('.').splitToList(typed);
        List<String> wanted = Splitter.on('.').splitToList(name);
        for (int i = 0; i < wanted.size(); i++) {
            // As in fields.<column>.agg. Anything may stand there, so only the parts around it are compared.
            if (wanted.get(i).startsWith("<") && given.size() >= wanted.size()) {
                int after = wanted.size() - i - 1;
                return slips(around(given, i, after), around(wanted, i, after));
            }
        }
        int least = slips(letters(given), letters(wanted));
        // A prefix that was left out, or added, counts as one slip.
        for (int i = 1; i < wanted.size(); i++) {
            least = Math.min(least, 1 + slips(letters(given), letters(wanted.subList(i, wanted.size()))));
        }
        for (int i = 1; i < given.size(); i++) {
            least = Math.min(least, 1 + slips(letters(given.subList(i, given.size())), letters(wanted)));
        }
        return least;
    }

    private static String around(List<String> parts, int before, int after) {
        return letters(parts.subList(0, before)) + letters(parts.subList(parts.size() - after, parts.size()));
    }

    /** Letter case and separators are what people get wrong most, so they cost nothing. */
    private static String letters(List<String> parts) {
        return String.join("", parts).replaceAll("[-_\\s]", "").toLowerCase(Locale.ROOT);
    }

    /** The edits between two words, or {@link #FAR} if there are too many for words of their length. */
    private static int slips(String typed, String name) {
        int longer = Math.max(typed.length(), name.length());
        int missing = Math.abs(typed.length() - name.length());
        if (typed.startsWith(name) || name.startsWith(typed)) {
            // Abbreviated, or written out.
            return 3 * missing <= longer ? missing : FAR;
        }
        int allowed = longer < 3 ? 0 : longer < 8 ? 1 : 2;
        int edits = missing > allowed ? FAR : edits(typed, name);
        return edits <= allowed ? edits : FAR;
    }

    /** Each of these is one edit: a letter added, left out or replaced, and two neighbours swapped. */
    private static int edits(String from, String to) {
        int[][] costs = new int[from.length() + 1][to.length() + 1];
        costs[0] = IntStream.rangeClosed(0, to.length()).toArray();
        for (int i = 1; i <= from.length(); i++) {
            costs[i][0] = i;
            for (int j = 1; j <= to.length(); j++) {
                int replaced = costs[i - 1][j - 1] + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
                costs[i][j] = Math.min(replaced, Math.min(costs[i - 1][j], costs[i][j - 1]) + 1);
                if (i > 1
                        && j > 1
                        && from.charAt(i - 1) == to.charAt(j - 2)
                        && from.charAt(i - 2) == to.charAt(j - 1)) {
                    costs[i][j] = Math.min(costs[i][j], costs[i - 2][j - 2] + 1);
                }
            }
        }
        return costs[from.length()][to.length()];
    }
}
