package io.firth.lake.format;

import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.collect.MapMaker;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FilterFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.s3a.S3AFileSystem;
import org.apache.hadoop.fs.s3a.S3AUtils;
import software.amazon.awssdk.core.exception.SdkException;

/** What Firth needs of S3 beyond Hadoop's interface. */
final class S3Files {
    private static final Set<FileSystem> FENCING =
            Collections.newSetFromMap(new MapMaker().weakKeys().makeMap());

    private S3Files() {}

    private static S3AFileSystem real(FileSystem files) {
        FileSystem real = files instanceof FilterFileSystem shared ? shared.getRawFileSystem() : files;
        if (real instanceof S3AFileSystem s3) {
            return s3;
        }
        throw UNSUPPORTED.error(
                "A lake on S3 needs Hadoop's S3AFileSystem, but fs.s3a.impl is %s.",
                real.getClass().getName());
    }

    /** Some stores that speak S3's protocol ignore the condition, and two workers could then both commit. It asks each store once. */
    static void checkFences(FileSystem files, Path folder) throws IOException {
        if (FENCING.contains(real(files))) {
            return;
        }
        Path probe = new Path(folder, "." + UUID.randomUUID() + ".tmp");
        boolean replaced = AtomicFiles.createUnchecked(files, probe, new byte[] {1})
                && AtomicFiles.createUnchecked(files, probe, new byte[] {2});
        files.delete(probe, false);
        if (replaced) {
            throw UNSUPPORTED.error(
                    "The store of %s ignores conditional puts (If-None-Match), without which commits are not safe. Upgrade it, or use another.",
                    folder);
        }
        FENCING.add(real(files));
    }

    /** The files of a folder whose names sort after one. Hadoop can only list them all. */
    static List<FileStatus> listAfter(FileSystem files, Path after) throws IOException {
        Path folder = after.getParent();
        String prefix = folder.toUri().getPath().substring(1) + "/";
        try {
            return real(files)
                    .getS3AInternals()
                    .getAmazonS3Client("Listing from a name")
                    .listObjectsV2Paginator(
                            request -> request.bucket(folder.toUri().getHost())
                                    .prefix(prefix)
                                    .delimiter("/")
                                    .startAfter(prefix + after.getName()))
                    .contents()
                    .stream()
                    .map(object -> new FileStatus(
                            object.size(),
                            false,
                            1,
                            0,
                            object.lastModified().toEpochMilli(),
                            new Path(
                                    folder,
                                    new Path(null, null, "./" + object.key().substring(prefix.length())))))
                    .toList();
        } catch (SdkException e) {
            throw S3AUtils.translateException("list", folder, e);
        }
    }

    static boolean isFile(FileSystem files, Path file) throws IOException {
        try {
            return real(files).getS3AInternals().getObjectMetadata(file) != null;
        } catch (FileNotFoundException absent) {
            return false;
        }
    }
}
