package io.firth.spec;

import static io.firth.ErrorCode.CLUSTER_REPLACED;

import com.google.common.primitives.Longs;
import java.io.IOException;
import java.util.List;
import java.util.Objects;

/**
 * Which cluster may change a lake or a remote log. A recovered cluster leaves a file there that is named after its epoch, and
 * that shuts out the servers of the old cluster, even if they never reach the new one. A folder without a mark has epoch 0.
 */
public record EpochMarks(String location, Lister lister, Marker marker) {
    /** Gives the names in a folder, which may not exist. */
    public interface Lister {
        List<String> list(String folder) throws IOException;
    }

    /** Makes a durable file. */
    public interface Marker {
        void create(String location) throws IOException;
    }

    /** Fails if a later epoch has the folder. Otherwise it is this one's from now on. */
    public void claim(long epoch) throws IOException {
        String marks = folderIn(location);
        long latest = lister.list(marks).stream()
                .map(Longs::tryParse)
                .filter(Objects::nonNull)
                .reduce(0L, Math::max);
        if (latest > epoch) {
            throw CLUSTER_REPLACED.error(
                    "%s belongs to a cluster that 'firth recover' made later, so this one leaves it alone. If that cluster is gone, run 'firth recover' here too.",
                    location);
        }
        if (latest < epoch) {
            marker.create(marks + "/" + epoch);
        }
    }

    /** Tools that remove unknown files pass over a name that starts with an underscore. */
    public static String folderIn(String location) {
        return location.replaceFirst("/*$", "/_firth-epochs");
    }
}
