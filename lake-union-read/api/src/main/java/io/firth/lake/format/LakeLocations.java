package io.firth.lake.format;

import static io.firth.ErrorCode.INVALID_OPTION;

import com.google.common.collect.ImmutableMap;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Tells whether a folder is free for a new lake. */
public final class LakeLocations {
    /** What a table of any format has at its top, plain files of data included. */
    private static final Pattern DATA = Pattern.compile("data|_firth|.*=.*|bucket-\\d+|.*[.](parquet|orc)");

    private static final ImmutableMap<String, String> FORMATS =
            ImmutableMap.of("_delta_log", "Delta", "metadata", "Iceberg", "schema", "Paimon", "_versions", "Lance");

    private LakeLocations() {}

    private static Stream<String> names(FileSystem files, Path folder) throws IOException {
        return FileSystems.list(files, folder).stream()
                .map(file -> file.getPath().getName());
    }

    /** A format's own folder does not count, since an interrupted first round leaves it. */
    public static boolean holdsData(FileSystem files, Path folder) throws IOException {
        return names(files, folder).anyMatch(DATA.asMatchPredicate());
    }

    /** Refuses a location that holds a table. */
    public static void checkFree(Configuration hadoop, String location) throws IOException {
        List<String> names = names(FileSystems.of(hadoop, location), FileSystems.path(location))
                .toList();
        Optional<String> format =
                names.stream().filter(FORMATS::containsKey).map(FORMATS::get).findAny();
        if (format.isPresent() || names.stream().anyMatch(DATA.asMatchPredicate())) {
            throw INVALID_OPTION.error(
                    "table.datalake.location '%s' already holds a table%s. Choose an empty folder%s.",
                    location,
                    format.map(name -> " in " + name + "'s format").orElse("'s files"),
                    format.isPresent() ? ", or take that table over with sys.adopt" : "");
        }
    }
}
