package io.firth.server.coordinator;

import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.CoordinatorState;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The answers to the latest changes, by request id, so that one which is sent again is not made again. */
final class AnsweredChanges {
    private static final int REMEMBERED = 1024;

    /** The oldest first. */
    private final Map<String, ChangeResult> answers = new LinkedHashMap<>();

    /**
     * Apart, so that a flood of commits pushes out no other answer. One that is begun twice only leaves a commit to
     * lapse.
     */
    private final Map<String, ChangeResult> begun = new LinkedHashMap<>();

    AnsweredChanges(CoordinatorState saved) {
        saved.getAnsweredList().forEach(answer -> remember(answer.getRequestId(), answer.getResult()));
    }

    void saveTo(CoordinatorState.Builder state) {
        List.of(answers, begun)
                .forEach(known -> known.forEach((id, result) ->
                        state.addAnsweredBuilder().setRequestId(id).setResult(result)));
    }

    Optional<ChangeResult> find(Change change) {
        return Optional.ofNullable(answers.getOrDefault(change.getRequestId(), begun.get(change.getRequestId())));
    }

    /** One that is known already keeps its place. */
    void remember(String requestId, ChangeResult result) {
        Map<String, ChangeResult> known = result.hasCommit() ? begun : answers;
        if (!requestId.isEmpty()) {
            known.put(requestId, result);
            if (known.size() > REMEMBERED) {
                known.remove(known.keySet().iterator().next());
            }
        }
    }
}
