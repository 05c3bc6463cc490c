package io.firth.server.raft;

import static io.firth.ErrorCode.UNKNOWN_VERSION;

import io.firth.FirthException;
import io.firth.wire.Protocol;

/** What the commands and outcomes of all groups have in common. A command's semantics are those of a version of the protocol. */
public final class Commands {
    private Commands() {}

    public static void checkSemantics(int version) {
        // A log keeps the commands of earlier releases until its next checkpoint.
        if (version < 1 || version > Protocol.NEWEST) {
            throw unknown("semantics version " + version);
        }
    }

    public static FirthException unknown(String what) {
        return UNKNOWN_VERSION.error(
                "The Raft log has a command with %s, from a newer Firth. Upgrade this server.", what);
    }
}
