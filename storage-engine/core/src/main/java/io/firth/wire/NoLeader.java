package io.firth.wire;

import static io.firth.ErrorCode.UNAVAILABLE;

import io.firth.FirthException;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The refusal of a call that needs a group without a leader. A server passes it on, and its client learns which group that was. */
public final class NoLeader {
    private static final Pattern MESSAGE = Pattern.compile("Group (\\d{1,9}) has no leader\\.");

    private NoLeader() {}

    public static FirthException of(int group) {
        return UNAVAILABLE.error("Group %d has no leader.", group);
    }

    public static OptionalInt groupIn(FirthException failure) {
        Matcher found = MESSAGE.matcher(String.valueOf(failure.getMessage()));
        return found.find() ? OptionalInt.of(Integer.parseInt(found.group(1))) : OptionalInt.empty();
    }
}
