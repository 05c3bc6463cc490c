package io.firth.lake.parquet;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import java.io.IOException;

/** Keeps small files that never change, since the formats' libraries read each several times in one round or plan. Thread-safe. */
public final class FileCache {
    public static final long MAX_FILE_BYTES = 4 << 20;
    private static final long MAX_BYTES = 16 << 20;

    private final Cache<String, byte[]> files = CacheBuilder.newBuilder()
            .concurrencyLevel(1)
            .maximumWeight(MAX_BYTES)
            .<String, byte[]>weigher((path, bytes) -> bytes.length)
            .build();

    /** Reads a whole file. */
    public interface Reader {
        byte[] read() throws IOException;
    }

    public byte[] get(String path, Reader reader) throws IOException {
        byte[] bytes = files.getIfPresent(path);
        if (bytes == null) {
            bytes = reader.read();
            put(path, bytes);
        }
        return bytes;
    }

    public void put(String path, byte[] bytes) {
        if (bytes.length <= MAX_FILE_BYTES) {
            files.put(path, bytes);
        }
    }
}
