package io.firth.wire;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;

/** Reads a message as another version of its type. Fields that one version lacks are kept, unread. */
public final class MessageViews {
    private MessageViews() {}

    public static <T> T as(MessageLite message, Parser<T> otherVersion) {
        try {
            return otherVersion.parseFrom(message.toByteString());
        } catch (InvalidProtocolBufferException e) {
            throw new IllegalArgumentException(e);
        }
    }
}
