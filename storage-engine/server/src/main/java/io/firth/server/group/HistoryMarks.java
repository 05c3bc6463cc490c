package io.firth.server.group;

import static io.firth.ErrorCode.CLUSTER_REPLACED;

import io.firth.proto.LogMark;
import io.firth.server.log.RemoteFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Keeps a group out of a remote log that a copy of its cluster has gone on with, or its original. The leader leaves a file there that
 * is named after the group's last write, and a group that never had that write is the other one.
 *
 * @param content any small file
 */
public record HistoryMarks(GroupLog log, RemoteFiles files, String folder, Path content) {
    /** Fails if the folder has the mark of another history. Those of other epochs do not count, since a recovery takes the folder. */
    public void claim(long epoch) throws IOException {
        List<String> names = files.list(folder);
        log.raft().catchUp();
        Incarnations own = log.store().incarnations();
        Pattern ofEpoch = Pattern.compile(epoch + "-([0-9a-f]{16})-(\\d{1,18})");
        for (String name : names) {
            Matcher parts = ofEpoch.matcher(name);
            if (parts.matches()
                    && !own.has(LogMark.newBuilder()
                            .setIncarnation(HexFormat.fromHexDigitsToLong(parts.group(1)))
                            .setWrites(Long.parseLong(parts.group(2)))
                            .build())) {
                throw CLUSTER_REPLACED.error(
                        "Another copy of this cluster's data folders has used the remote log since they parted, so this one leaves it alone. If that one is gone for good, delete %s.",
                        folder);
            }
        }
        LogMark last = own.latest();
        String mark = epoch + "-" + HexFormat.of().toHexDigits(last.getIncarnation()) + "-" + last.getWrites();
        if (!names.contains(mark)) {
            files.upload(content, folder + "/" + mark);
        }
        for (String name : names) {
            if (!name.equals(mark) && ofEpoch.matcher(name).matches()) {
                files.delete(folder + "/" + name);
            }
        }
    }
}
