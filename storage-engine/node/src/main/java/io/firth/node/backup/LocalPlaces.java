package io.firth.node.backup;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import io.firth.lake.format.FileSystems;
import io.firth.server.DataFolder;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.stream.Stream;

/** Checks a location on this machine before anything is written there. Any other passes. */
final class LocalPlaces {
    private LocalPlaces() {}

    private static Stream<Path> andAbove(String location) {
        URI uri = FileSystems.path(location).toUri();
        return uri.getScheme().equals("file")
                ? Stream.iterate(Path.of(uri.getPath()), Objects::nonNull, Path::getParent)
                : Stream.empty();
    }

    static void checkCanBeFolder(String location) {
        andAbove(location).filter(Files::isRegularFile).findFirst().ifPresent(file -> {
            throw INVALID_ARGUMENT.error("%s is a file. Name a folder.", file);
        });
    }

    /** A server empties parts of its folder as it starts, and the rest is lost with it. */
    static void checkOutsideDataFolders(String location) {
        andAbove(location).filter(DataFolder::isOfServer).findFirst().ifPresent(data -> {
            throw INVALID_ARGUMENT.error(
                    "%s is inside the data folder %s, and would be lost with it. Choose a place outside.",
                    location, data);
        });
    }
}
