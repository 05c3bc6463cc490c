package io.firth.lake.paimon;

import io.firth.proto.FileChanges;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataFilePathFactory;
import org.apache.paimon.io.DataInputDeserializer;
import org.apache.paimon.io.DataOutputSerializer;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.CommitMessageSerializer;

/**
 * Carries the descriptions of written files to the commit as bytes.
 *
 * @param masks what a keyed table's buckets take out of an append table
 */
record WrittenFiles(List<CommitMessage> messages, FileChanges.Builder masks) {
    static WrittenFiles none() {
        return new WrittenFiles(new ArrayList<>(), FileChanges.newBuilder());
    }

    byte[] serialize() throws IOException {
        DataOutputSerializer out = new DataOutputSerializer(1024);
        // One for each use: it keeps state, and a shared one mixes up the files of buckets written at once.
        CommitMessageSerializer serializer = new CommitMessageSerializer();
        out.writeInt(serializer.getVersion());
        serializer.serializeList(messages, out);
        out.write(masks.build().toByteArray());
        return out.getCopyOfBuffer();
    }

    static WrittenFiles deserialize(List<byte[]> written) throws IOException {
        WrittenFiles all = none();
        for (byte[] bytes : written) {
            DataInputDeserializer in = new DataInputDeserializer(bytes);
            all.messages.addAll(new CommitMessageSerializer().deserializeList(in.readInt(), in));
            all.masks.mergeFrom(bytes, bytes.length - in.available(), in.available());
        }
        return all;
    }

    /** For files that will never be committed. */
    void delete(PaimonFolder folder) {
        for (CommitMessage message : messages) {
            CommitMessageImpl change = (CommitMessageImpl) message;
            // A compaction may only move a committed file to another level, and then names it as its output.
            Set<String> inputs = change.compactIncrement().compactBefore().stream()
                    .map(DataFileMeta::fileName)
                    .collect(Collectors.toSet());
            DataFilePathFactory paths = folder.open(Map.of())
                    .store()
                    .pathFactory()
                    .createDataFilePathFactory(change.partition(), change.bucket());
            Stream.concat(
                            change.newFilesIncrement().newFiles().stream(),
                            change.compactIncrement().compactAfter().stream()
                                    .filter(file -> !inputs.contains(file.fileName())))
                    .forEach(file -> folder.files().deleteQuietly(paths.toPath(file)));
        }
    }
}
