package io.firth.server.subscription;

/** The offsets in [from, to) of a bucket, which have one value. */
record Piece<V>(long from, long to, V value) {
    long size() {
        return to - from;
    }
}
