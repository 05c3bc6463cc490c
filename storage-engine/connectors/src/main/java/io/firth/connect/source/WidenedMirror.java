package io.firth.connect.source;

/** A record has had its mirror's column widened, so the rows that wait for a commit must be read from the log again. */
final class WidenedMirror extends RuntimeException {
    private static final long serialVersionUID = 1;
}
