package io.firth.server.log;

import static io.firth.ErrorCode.UNSUPPORTED;

import io.firth.FirthException;
import io.firth.spec.EpochMarks;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** The file system of the remote log. Every server must see the same files. Thread-safe. */
public interface RemoteFiles {
    /** For a server that runs without a node. */
    RemoteFiles NONE = new RemoteFiles() {
        @Override
        public void upload(Path file, String location) {
            throw absent();
        }

        @Override
        public void download(String location, Path file) {
            throw absent();
        }

        @Override
        public List<String> list(String folder) {
            throw absent();
        }

        @Override
        public void delete(String location) {
            throw absent();
        }

        private FirthException absent() {
            return UNSUPPORTED.error("This server has no file systems for a remote log.");
        }
    };

    /** The copy is whole and durable when this returns. */
    void upload(Path file, String location) throws IOException;

    void download(String location, Path file) throws IOException;

    /** The names in a folder, which may not exist. */
    List<String> list(String folder) throws IOException;

    void delete(String location) throws IOException;

    /** Those of a cluster's folder. {@code content} is any small file. */
    default EpochMarks epochMarks(String folder, Path content) {
        return new EpochMarks(folder, this::list, location -> upload(content, location));
    }
}
