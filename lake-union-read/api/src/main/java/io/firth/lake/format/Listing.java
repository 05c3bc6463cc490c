package io.firth.lake.format;

import com.google.protobuf.ByteString;
import io.firth.proto.FileChanges;
import io.firth.proto.LakeFile;
import io.firth.proto.Seam;
import io.firth.spec.Bucket;
import io.firth.wire.Framing;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A commit's seam and files, for a format that knows no partitions and so keeps these in the commit's properties.
 *
 * <p>A format in a jar of its own handles the files' byte fields through this class. The Spark runtime jar relocates
 * Protobuf and a server does not, so a jar that named a Protobuf class would work beside only one of them.
 */
public record Listing(Seam seam, List<LakeFile> files) {
    private static final Framing FILE_LIST = new Framing("FLST", 1);
    private static final String SEAM = "firth.seam";
    private static final String FILES = "firth.files";

    public Map<String, String> toProperties() {
        Base64.Encoder text = Base64.getEncoder();
        return Map.of(
                SEAM, text.encodeToString(LakeSnapshot.SEAM_FILE.wrap(seam)),
                FILES,
                        text.encodeToString(FILE_LIST.wrap(
                                FileChanges.newBuilder().addAllAdded(files).build())));
    }

    /** Empty for another tool's commit. {@code source} is what errors call the commit. */
    public static Optional<Listing> in(Map<String, String> properties, String source) {
        if (!properties.containsKey(SEAM)) {
            return Optional.empty();
        }
        Base64.Decoder text = Base64.getDecoder();
        return Optional.of(new Listing(
                LakeSnapshot.SEAM_FILE.unwrap(text.decode(properties.get(SEAM)), Seam.parser(), source),
                FILE_LIST
                        .unwrap(text.decode(properties.getOrDefault(FILES, "")), FileChanges.parser(), source)
                        .getAddedList()));
    }

    /** A file with nothing but its partition and bucket. Two files are of one bucket if their places are equal. */
    public static LakeFile place(Bucket bucket) {
        return LakeFile.newBuilder()
                .setPartitionKey(bucket.partition().getKey())
                .setBucket(bucket.number())
                .build();
    }

    public static LakeFile place(LakeFile file) {
        return LakeFile.newBuilder()
                .setPartitionKey(file.getPartitionKey())
                .setBucket(file.getBucket())
                .build();
    }

    public static boolean isIn(LakeFile file, Set<ByteString> partitions) {
        return partitions.contains(file.getPartitionKey());
    }

    /** With the format's own note of where the deleted positions are. */
    public static LakeFile withDeletes(LakeFile file, String where) {
        return file.toBuilder().setDeletes(ByteString.copyFromUtf8(where)).build();
    }

    public static String deletes(LakeFile file) {
        return file.getDeletes().toStringUtf8();
    }
}
