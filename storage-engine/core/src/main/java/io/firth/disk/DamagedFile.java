package io.firth.disk;

import com.google.common.base.Throwables;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** Among the causes of a failure, it tells a server's own damaged file from a caller's bad bytes. */
public final class DamagedFile extends IOException {
    private static final long serialVersionUID = 1L;

    public DamagedFile(Path file, Throwable cause) {
        super(file.toString(), cause);
    }

    /** The file, if this is among the causes. */
    public static Optional<Path> behind(Throwable failure) {
        return Throwables.getCausalChain(failure).stream()
                .filter(DamagedFile.class::isInstance)
                .findFirst()
                .map(cause -> Path.of(String.valueOf(cause.getMessage())));
    }
}
