package io.firth.gateway.backend;

import com.google.common.hash.HashFunction;
import com.google.common.primitives.Bytes;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Optional;

/** Lets a client carry what only the cluster may have written. */
public record Signatures(HashFunction signer) {
    private static final int BYTES = 32;

    public byte[] sign(byte[] content) {
        return Bytes.concat(signer.hashBytes(content).asBytes(), content);
    }
    /** Empty if it is damaged, or is not of this cluster. */
    public Optional<byte[]> open(byte[] signed) {
        int start = Math.min(BYTES, signed.length);
        byte[] content = Arrays.copyOfRange(signed, start, signed.length);
        return MessageDigest.isEqual(
                        Arrays.copyOf(signed, start), signer.hashBytes(content).asBytes())
                ? Optional.of(content)
                : Optional.empty();
    }
}
