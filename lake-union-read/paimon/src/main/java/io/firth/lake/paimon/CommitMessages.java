package io.firth.lake.paimon;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.paimon.io.DataInputDeserializer;
import org.apache.paimon.io.DataOutputSerializer;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageSerializer;

/** Carries the descriptions of written files to the commit as bytes. */
final class CommitMessages {
    private CommitMessages() {}

    static byte[] serialize(List<CommitMessage> messages) throws IOException {
        DataOutputSerializer out = new DataOutputSerializer(1024);
        // One for each use: it keeps state, and a shared one mixes up the files of buckets written at once.
        CommitMessageSerializer serializer = new CommitMessageSerializer();
        out.writeInt(serializer.getVersion());
        serializer.serializeList(messages, out);
        return out.getCopyOfBuffer();
    }

    static List<CommitMessage> deserialize(List<byte[]> written) throws IOException {
        List<CommitMessage> messages = new ArrayList<>();
        for (byte[] bytes : written) {
            DataInputDeserializer in = new DataInputDeserializer(bytes);
            messages.addAll(new CommitMessageSerializer().deserializeList(in.readInt(), in));
        }
        return messages;
    }
}
