package io.firth.node.access;

import static io.firth.ErrorCode.PERMISSION_DENIED;

import io.firth.ErrorCode;
import io.firth.testing.Refusals.Attempt;
import java.util.Optional;

/**
 * One way to reach a server. It has two halves, so that a test can take a right away between them.
 *
 * @param entry the RPC, change or route
 * @param variant what tells it from the entry's other rows
 * @param isOpen whether the first half leaves a call open at the server
 * @param failure with which it ends for a caller who is let in, if the shop lacks what it asks for
 */
record Way(String entry, String variant, Need need, Beginning beginning, boolean isOpen, Optional<ErrorCode> failure) {
    /** Does the first half, and returns the second. */
    interface Beginning {
        Attempt begin(Shop shop, Visitor visitor) throws Exception;
    }

    static Way of(String entry, Need need, Beginning beginning) {
        return new Way(entry, "", need, beginning, false, Optional.empty());
    }

    Way as(String text) {
        return new Way(entry, text, need, beginning, isOpen, failure);
    }

    Way leftOpen() {
        return new Way(entry, variant + " (left open)", need, beginning, true, failure);
    }

    Way endingIn(ErrorCode code) {
        return new Way(entry, variant, need, beginning, isOpen, Optional.of(code));
    }

    /** A list leaves out what its caller may not see. That counts as a refusal. */
    static void lists(Object answer, String item) {
        if (!answer.toString().contains(item)) {
            throw PERMISSION_DENIED.error("Without a grant, the list lacks it.");
        }
    }

    @Override
    public String toString() {
        return (entry + " " + variant).strip();
    }
}
