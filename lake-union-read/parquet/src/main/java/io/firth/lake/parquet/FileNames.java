package io.firth.lake.parquet;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Ascii;
import io.firth.proto.LakeFile;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.util.Locale;
import java.util.OptionalInt;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A data file's name says which bucket it is of, and sorts in the order of the bucket's rows. */
public final class FileNames {
    static final String SHARED = "shared-";
    public static final String DELETES = "deletes-";

    /** Delta prescribes it. */
    public static final String DELTA_VECTORS = "deletion_vector_";

    private static final Pattern OF_BUCKET = Pattern.compile("firth(\\d{1,9})-\\d{19}-\\d{6}-");

    private FileNames() {}

    static String prefix(Bucket bucket, long version) {
        return String.format(Locale.ROOT, "firth%d-%019d-", bucket.number(), version);
    }

    /** For files that sort where this one of a bucket does. */
    static String prefixInPlaceOf(LakeFile file) {
        Matcher name = OF_BUCKET.matcher(of(file.getPath()));
        checkArgument(name.lookingAt(), "%s is of no bucket", file.getPath());
        return name.group();
    }

    static String name(TableSpec table, String prefix, int number) {
        return String.format(Locale.ROOT, "%s%06d-%s%s.parquet", prefix, number, tagOf(table), UUID.randomUUID());
    }

    /** An adopted lake may have the files of an earlier Firth table, whose buckets were other ones. */
    public static String tagOf(TableSpec table) {
        return table.meta().hasAdoption() ? "t" + Ascii.truncate(table.meta().getUid(), 8, "") + "-" : "";
    }

    /** Empty for a file that this table did not write for one bucket. */
    public static OptionalInt bucketOf(TableSpec table, String path) {
        Matcher name = OF_BUCKET.matcher(of(path));
        return name.lookingAt() && of(path).contains(tagOf(table))
                ? OptionalInt.of(Integer.parseInt(name.group(1)))
                : OptionalInt.empty();
    }

    static LakeFile withBucket(TableSpec table, LakeFile file) {
        OptionalInt bucket = bucketOf(table, file.getPath());
        return bucket.isPresent()
                ? file.toBuilder().setBucket(bucket.getAsInt()).build()
                : file;
    }

    public static boolean isOwn(String name) {
        return Stream.of(SHARED, DELETES, DELTA_VECTORS).anyMatch(name::startsWith)
                || OF_BUCKET.matcher(name).lookingAt();
    }

    public static String of(String path) {
        return path.substring(path.lastIndexOf('/') + 1);
    }
}
