package io.firth.server.security;

import io.firth.proto.Grant;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * What each principal may do.
 *
 * @param enforced false where clients do not log in, and anyone may do anything
 * @param admins they need no grants
 * @param grants by principal, as they are when it is asked
 */
public record Rights(boolean enforced, Set<String> admins, Function<String, List<Grant>> grants) {
    public static final Rights OPEN = new Rights(false, Set.of(), principal -> List.of());

    /** A principal on whose behalf something is done, and who need not be logged in. */
    public Caller of(String principal) {
        return new Caller(principal, false, this, () -> {});
    }
}
