package io.firth.server.coordinator;

import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.CoordinatorState;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** The answers to the latest changes, by request id, so that one which is sent again is not made again. */
final class AnsweredChanges {
    private static final int REMEMBERED = 1024;

    /** The oldest first. */
    private final Map<String, ChangeResult> answers = new LinkedHashMap<>();

    AnsweredChanges(CoordinatorState saved) {
        saved.getAnsweredList().forEach(answer -> answers.put(answer.getRequestId(), answer.getResult()));
    }

    void saveTo(CoordinatorState.Builder state) {
        answers.forEach(
                (id, result) -> state.addAnsweredBuilder().setRequestId(id).setResult(result));
    }

    Optional<ChangeResult> find(Change change) {
        return Optional.ofNullable(answers.get(change.getRequestId()));
    }

    /** One that is known already keeps its place. */
    void remember(Change change, ChangeResult result) {
        if (!change.getRequestId().isEmpty()) {
            answers.put(change.getRequestId(), result);
            if (answers.size() > REMEMBERED) {
                answers.remove(answers.keySet().iterator().next());
            }
        }
    }
}
