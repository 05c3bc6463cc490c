package io.firth.server.kv;

import com.google.common.collect.Lists;
import java.io.Closeable;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.rocksdb.AbstractNativeReference;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.CompressionType;
import org.rocksdb.IndexType;
import org.rocksdb.InfoLogLevel;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.WriteBufferManager;

/** The one block cache and write-buffer budget that all of a server's RocksDB instances share. Made on first use. */
public final class KvMemory implements Closeable {
    private static final int BLOOM_BITS_PER_KEY = 10;

    private final long bytes;
    private final List<AbstractNativeReference> natives = new ArrayList<>();
    private @Nullable Options options;

    public KvMemory(long bytes) {
        this.bytes = bytes;
    }

    synchronized Options options() {
        if (options == null) {
            NativeLibrary.load();
            LRUCache cache = own(new LRUCache(bytes, 4, false, 0.5));
            // Partitioned indexes and filters live in the cache, so memory does not grow with the data.
            BlockBasedTableConfig blocks = new BlockBasedTableConfig()
                    .setBlockCache(cache)
                    .setBlockSize(8 << 10)
                    .setFilterPolicy(own(new org.rocksdb.BloomFilter(BLOOM_BITS_PER_KEY)))
                    .setIndexType(IndexType.kTwoLevelIndexSearch)
                    .setPartitionFilters(true)
                    .setMetadataBlockSize(16 << 10)
                    .setBlockRestartInterval(4)
                    .setDataBlockIndexType(org.rocksdb.DataBlockIndexType.kDataBlockBinaryAndHash)
                    .setPinL0FilterAndIndexBlocksInCache(true)
                    .setCacheIndexAndFilterBlocks(true)
                    .setCacheIndexAndFilterBlocksWithHighPriority(true)
                    .setPinTopLevelIndexAndFilter(true);
            options = own(new Options())
                    .setCreateIfMissing(true)
                    .setTableFormatConfig(blocks)
                    .setWriteBufferManager(own(new WriteBufferManager(bytes / 2, cache)))
                    .setWriteBufferSize(Math.max(1 << 20, bytes / 8))
                    // A search of the write buffer costs as much as one of all the files, and mostly finds nothing.
                    .setMemtableWholeKeyFiltering(true)
                    .setMemtablePrefixBloomSizeRatio(0.02)
                    .setCompressionType(CompressionType.LZ4_COMPRESSION)
                    .setLevelCompactionDynamicLevelBytes(true)
                    .setMaxOpenFiles(512)
                    // By default even an empty store takes 4 MB of the disk.
                    .setManifestPreallocationSize(64 << 10)
                    .setAvoidFlushDuringShutdown(true)
                    .setInfoLogLevel(InfoLogLevel.WARN_LEVEL)
                    .setKeepLogFileNum(2);
        }
        return options;
    }

    private <T extends AbstractNativeReference> T own(T object) {
        natives.add(object);
        return object;
    }

    @Override
    public synchronized void close() {
        Lists.reverse(natives).forEach(AbstractNativeReference::close);
    }
}
