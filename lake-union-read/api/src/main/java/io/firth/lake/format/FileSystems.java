package io.firth.lake.format;

import static io.firth.ErrorCode.IO_ERROR;
import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Throwables;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Lists;
import io.firth.FirthException;
import io.firth.disk.Disk;
import io.firth.spec.EpochMarks;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.text.DecimalFormatSymbols;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.ServiceLoader;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.UnsupportedFileSystemException;
import org.apache.hadoop.util.ReflectionUtils;
import org.apache.hadoop.util.VersionInfo;
import org.apache.hadoop.util.VersionUtil;

/** Finds the Hadoop file system of a lake's location. */
public final class FileSystems {
    private static final String SECRET_KEYS = "(?i)secret|password|token|[.]key([.]|$)|[.]sas[.]";
    /** A shorter value is a switch or a number, and masking it would garble the message. */
    private static final int SHORTEST_SECRET = 8;

    /** They reach the same files, and a lake may name its own by any of them. */
    static final ImmutableSet<String> S3_SCHEMES = ImmutableSet.of("s3a", "s3", "s3n");

    private FileSystems() {}

    /** A plain path is local, whatever the default file system. */
    public static Path path(String location) {
        Path path = new Path(location);
        return path.toUri().getScheme() == null
                ? new Path("file", null, path.toUri().getPath())
                : path;
    }

    /** Settings under which any library, in any process, reaches the location with exactly the given credentials. */
    public static Configuration configure(Configuration given, String location) {
        String scheme = path(location).toUri().getScheme();
        if (S3_SCHEMES.contains(scheme)) {
            // Hadoop's connector writes the range of a read with the locale's digits.
            checkDigits(location);
        }
        return scheme.equals("file") ? given : SharedFileSystem.install(given, scheme);
    }

    /** The caller does not close it. */
    public static FileSystem of(Configuration given, String location) throws IOException {
        return path(location).getFileSystem(configure(given, location));
    }

    static boolean isS3(Path file) {
        return S3_SCHEMES.contains(file.toUri().getScheme());
    }

    /** On S3 it takes one request, where asking whether anything has the name takes two. */
    public static boolean isFile(FileSystem files, Path file) throws IOException {
        return isS3(file) ? S3Files.isFile(files, file) : files.exists(file);
    }

    /** A folder's entries, or none if it is not there. */
    public static List<FileStatus> list(FileSystem files, Path folder) throws IOException {
        try {
            return List.of(files.listStatus(folder));
        } catch (FileNotFoundException absent) {
            return List.of();
        }
    }

    /** The files of a folder whose names sort after one, in that order. */
    public static List<FileStatus> listAfter(FileSystem files, Path after) throws IOException {
        return isS3(after)
                ? S3Files.listAfter(files, after)
                : list(files, after.getParent()).stream()
                        .filter(file ->
                                file.isFile() && file.getPath().getName().compareTo(after.getName()) > 0)
                        .sorted(comparing(file -> file.getPath().getName()))
                        .toList();
    }

    /** Those of a lake. */
    public static EpochMarks epochMarks(Configuration hadoop, String location) throws IOException {
        FileSystem files = of(hadoop, location);
        return new EpochMarks(location, folder -> names(files, path(folder)), mark -> createEmpty(files, path(mark)));
    }

    private static List<String> names(FileSystem files, Path folder) throws IOException {
        return Lists.transform(list(files, folder), file -> file.getPath().getName());
    }

    private static void createEmpty(FileSystem files, Path file) throws IOException {
        if (file.toUri().getScheme().equals("file")) {
            // Hadoop's local files are not synced.
            java.nio.file.Path local = java.nio.file.Path.of(file.toUri().getPath());
            Disk.createFolder(requireNonNull(local.getParent()));
            Disk.replace(local, new byte[0]);
        } else {
            files.create(file, true).close();
        }
    }

    /** Makes a new instance, and says what is missing if it cannot. */
    static FileSystem connect(URI uri, Configuration hadoop) {
        try {
            // Not by FileSystem.get, which would log a failure with whatever it quotes.
            FileSystem files = ReflectionUtils.newInstance(implementation(uri.getScheme(), hadoop), hadoop);
            files.initialize(uri, hadoop);
            return files;
        } catch (IOException | RuntimeException | NoClassDefFoundError e) {
            Throwable root = Throwables.getRootCause(e);
            if (root instanceof UnsupportedFileSystemException
                    || root instanceof ClassNotFoundException
                    || root instanceof NoClassDefFoundError) {
                throw UNSUPPORTED.causedBy(
                        e,
                        "No file system for the scheme '%s' can be loaded (%s). %s",
                        uri.getScheme(),
                        root.getMessage(),
                        advice(uri.getScheme(), VersionInfo.getVersion()));
            }
            throw unreachable(uri, hadoop, e);
        }
    }

    /** Hadoop looks for providers once, which in Spark may be before the application's jars are added. */
    private static Class<? extends FileSystem> implementation(String scheme, Configuration hadoop) throws IOException {
        try {
            return FileSystem.getFileSystemClass(scheme, hadoop);
        } catch (UnsupportedFileSystemException unknown) {
            for (FileSystem provider : ServiceLoader.load(FileSystem.class, hadoop.getClassLoader())) {
                if (provider.getScheme().equals(scheme)) {
                    return provider.getClass();
                }
            }
            throw unknown;
        }
    }

    static String advice(String scheme, String hadoopVersion) {
        if (scheme.startsWith("wasb") && VersionUtil.compareVersions(hadoopVersion, "3.5.0-alpha") >= 0) {
            return "Hadoop %s has no wasb any more. Use abfs or abfss, which reach the same containers."
                    .formatted(hadoopVersion);
        }
        String jar = switch (scheme) {
            case "wasb", "wasbs", "abfs", "abfss" -> "org.apache.hadoop:hadoop-azure:" + hadoopVersion;
            case "s3a", "s3", "s3n" -> "org.apache.hadoop:hadoop-aws:" + hadoopVersion;
            case "gs" -> "the shaded jar of com.google.cloud.bigdataoss:gcs-connector";
            default -> "the jar of its Hadoop file system";
        };
        return "Add %s, with the jars that it needs, to Spark's --jars or to FIRTH_CLASSPATH.".formatted(jar);
    }

    /** A file system may quote the credential that it cannot parse. */
    private static FirthException unreachable(URI uri, Configuration hadoop, Throwable failure) {
        String trace = Throwables.getStackTraceAsString(failure);
        List<String> quoted = hadoop.getValByRegex(SECRET_KEYS).values().stream()
                .filter(value -> value.length() >= SHORTEST_SECRET && trace.contains(value))
                .toList();
        String reason = String.valueOf(failure.getMessage());
        for (String secret : quoted) {
            reason = reason.replace(secret, "***");
        }
        String message = "Cannot reach %s://%s. Check the location and the hadoop.* options. %s"
                .formatted(uri.getScheme(), Objects.toString(uri.getAuthority(), ""), reason);
        return new FirthException(IO_ERROR, message, quoted.isEmpty() ? failure : null);
    }

    /** For a lake whose library writes numbers in the default locale. */
    public static void checkDigits(String location) {
        Locale locale = Locale.getDefault(Locale.Category.FORMAT);
        if (DecimalFormatSymbols.getInstance(locale).getZeroDigit() != '0') {
            throw UNSUPPORTED.error(
                    "The lake at %s cannot be used in the locale %s, which has its own digits. Start this JVM with -Duser.language=en.",
                    location, locale.toLanguageTag());
        }
    }
}
