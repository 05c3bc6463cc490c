package io.firth.server.simulation;

import com.google.common.base.Strings;

/** What the simulation checks. A failure's message starts with the rule's name. */
enum Rule {
    ACKNOWLEDGED_IS_DURABLE,
    WRITE_IS_ONE_COMMIT,
    QUERY_SEES_ONE_MOMENT,
    STATEMENTS_ARE_SERIALIZABLE,
    SEAM_IS_EXACT,
    NO_ROW_GOES_UNASKED,
    REPLICAS_AGREE;

    /** Each {@code %s} stands for an argument. */
    void check(boolean holds, String otherwise, Object... arguments) {
        if (!holds) {
            throw new AssertionError(this + " is broken: " + Strings.lenientFormat(otherwise, arguments));
        }
    }
}
