package io.firth.connect.source;

/** A record shows that its table is not as the mirror knows it. The source's catalog or a new copy has to tell what that means. */
final class OutdatedMirror extends RuntimeException {
    private static final long serialVersionUID = 1;

    OutdatedMirror(String reason) {
        super(reason);
    }
}
