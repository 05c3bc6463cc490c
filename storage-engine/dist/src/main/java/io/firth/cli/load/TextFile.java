package io.firth.cli.load;

import com.google.common.base.Ascii;
import com.google.common.io.CountingInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.DoubleConsumer;
import java.util.zip.GZIPInputStream;

/** A file that is gzipped if its name says so. */
record TextFile(Path path) {
    /** It tells how much of the file has been read, from 0 to 1. */
    InputStream open(DoubleConsumer progress) throws IOException {
        double size = (double) Math.max(1, Files.size(path));
        CountingInputStream counted = new CountingInputStream(Files.newInputStream(path));
        InputStream bytes = new FilterInputStream(counted) {
            @Override
            public int read(byte[] target, int offset, int length) throws IOException {
                progress.accept(counted.getCount() / size);
                return super.read(target, offset, length);
            }
        };
        return Ascii.toLowerCase(path.toString()).endsWith(".gz") ? new GZIPInputStream(bytes, 1 << 16) : bytes;
    }
}
