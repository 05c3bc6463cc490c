package io.firth.lake.paimon;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.firth.FirthException;
import io.firth.lake.format.AtomicFiles;
import io.firth.lake.parquet.FileCache;
import java.io.IOException;
import java.io.InputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.fs.ByteArraySeekableStream;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.SeekableInputStream;
import org.apache.paimon.fs.hadoop.HadoopFileIO;
import org.apache.paimon.options.Options;

/** Paimon's files on any of Hadoop's file systems. It commits as Firth's other lakes do, and fetches each manifest once. */
final class StoreFiles extends HadoopFileIO {
    private static final long serialVersionUID = 1L;

    private final transient FileSystem files;
    private final transient FileCache manifests = new FileCache();

    /** Not by {@code FileIO.get}, which prefers Paimon's plug-ins with their own credentials, and hides why Hadoop failed. */
    StoreFiles(Path table, Configuration hadoop) {
        super(table);
        configure(CatalogContext.create(new Options(), hadoop));
        try {
            files = inHadoop(table).getFileSystem(hadoop);
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }

    private static org.apache.hadoop.fs.Path inHadoop(Path path) {
        return new org.apache.hadoop.fs.Path(path.toUri());
    }

    @Override
    public boolean tryToWriteAtomic(Path path, String content) throws IOException {
        return AtomicFiles.create(files, inHadoop(path), content.getBytes(UTF_8));
    }

    @Override
    public void overwriteFileUtf8(Path path, String content) throws IOException {
        AtomicFiles.replace(files, inHadoop(path), content.getBytes(UTF_8));
    }

    @Override
    public SeekableInputStream newInputStream(Path path) throws IOException {
        if (!path.getParent().getName().equals("manifest")) {
            return super.newInputStream(path);
        }
        return new ByteArraySeekableStream(manifests.get(path.toString(), () -> {
            try (InputStream in = files.open(inHadoop(path))) {
                return in.readAllBytes();
            }
        }));
    }
}
