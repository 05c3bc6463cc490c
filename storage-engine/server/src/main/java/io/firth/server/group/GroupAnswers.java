package io.firth.server.group;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.GroupAnswer;
import io.firth.server.scheduling.Scheduler;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/** By group: what some groups have answered to their orders, and why the others have not. */
public record GroupAnswers(SortedMap<Integer, GroupAnswer> given, SortedMap<Integer, FirthException> failures) {
    static GroupAnswers await(Scheduler scheduler, Map<Integer, CompletableFuture<GroupAnswer>> asked) {
        GroupAnswers answers = new GroupAnswers(new TreeMap<>(), new TreeMap<>());
        asked.forEach((group, answer) -> {
            try {
                answers.given.put(group, scheduler.join(answer));
            } catch (FirthException e) {
                if (e.code() == ErrorCode.INTERRUPTED) {
                    throw e;
                }
                answers.failures.put(group, e);
            }
        });
        return answers;
    }

    /** Throws the first failure, if there is one. */
    @CanIgnoreReturnValue
    public SortedMap<Integer, GroupAnswer> all() {
        if (!failures.isEmpty()) {
            throw failures.values().iterator().next();
        }
        return given;
    }
}
