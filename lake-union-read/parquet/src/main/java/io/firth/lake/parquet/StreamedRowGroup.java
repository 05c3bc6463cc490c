package io.firth.lake.parquet;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import com.google.common.io.ByteStreams;
import io.firth.FirthException;
import io.firth.batch.Codec;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Map;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.page.DataPage;
import org.apache.parquet.column.page.DataPageV1;
import org.apache.parquet.column.page.DataPageV2;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.column.page.PageReader;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.compression.CompressionCodecFactory;
import org.apache.parquet.compression.CompressionCodecFactory.BytesInputDecompressor;
import org.apache.parquet.format.DataPageHeader;
import org.apache.parquet.format.DataPageHeaderV2;
import org.apache.parquet.format.DictionaryPageHeader;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.PageType;
import org.apache.parquet.format.Util;
import org.apache.parquet.format.converter.ParquetMetadataConverter;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.ColumnPath;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.io.SeekableInputStream;
import org.apache.parquet.schema.MessageType;
import org.jspecify.annotations.Nullable;

/**
 * Fetches a row group's pages as they are needed, so a reader holds one page of each column. Parquet's own store holds
 * the whole row group, whose size its writer chose. Failures to read are {@link UncheckedIOException}s. Not
 * thread-safe.
 */
final class StreamedRowGroup implements PageReadStore {
    /** For all columns together. It spares a request for each small page. */
    private static final long READ_AHEAD_BYTES = 4 << 20;

    private static final ParquetMetadataConverter FORMAT = new ParquetMetadataConverter();

    private final SeekableInputStream file;
    private final CompressionCodecFactory codecs;
    private final long rows;
    private final Map<ColumnPath, ColumnChunkMetaData> chunks;
    private final long wantedBytes;

    StreamedRowGroup(
            SeekableInputStream file, CompressionCodecFactory codecs, BlockMetaData group, MessageType wanted) {
        this.file = file;
        this.codecs = codecs;
        rows = group.getRowCount();
        chunks = Maps.uniqueIndex(group.getColumns(), ColumnChunkMetaData::getPath);
        wantedBytes = wanted.getColumns().stream()
                .mapToLong(column -> chunk(column).getTotalSize())
                .sum();
    }

    private ColumnChunkMetaData chunk(ColumnDescriptor column) {
        return requireNonNull(chunks.get(ColumnPath.get(column.getPath())));
    }

    @Override
    public long getRowCount() {
        return rows;
    }

    @Override
    public PageReader getPageReader(ColumnDescriptor column) {
        return new Pages(chunk(column));
    }

    private final class Pages implements PageReader {
        private final ColumnChunkMetaData chunk;
        private final InputStream in;
        private final BytesInputDecompressor codec;
        private final Statistics<?> noStatistics;

        /** One that was read in search of a dictionary. */
        private @Nullable PageHeader ahead;

        Pages(ColumnChunkMetaData chunk) {
            this.chunk = chunk;
            double share = Math.min(1, (double) READ_AHEAD_BYTES / wantedBytes);
            in = new BufferedInputStream(new ChunkBytes(chunk), (int) (share * chunk.getTotalSize()) + 256);
            codec = codecs.getDecompressor(chunk.getCodec());
            noStatistics = Statistics.createStats(chunk.getPrimitiveType());
        }

        @Override
        public long getTotalValueCount() {
            return chunk.getValueCount();
        }

        @Override
        public @Nullable DictionaryPage readDictionaryPage() {
            try {
                PageHeader header = nextHeader();
                if (header.getType() != PageType.DICTIONARY_PAGE) {
                    ahead = header;
                    return null;
                }
                DictionaryPageHeader page = header.getDictionary_page_header();
                return new DictionaryPage(
                        decompress(header, 0), page.getNum_values(), FORMAT.getEncoding(page.getEncoding()));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        @Override
        public DataPage readPage() {
            try {
                PageHeader header = nextHeader();
                return switch (header.getType()) {
                    case DATA_PAGE -> version1(header);
                    case DATA_PAGE_V2 -> version2(header);
                    default -> throw new IOException("A misplaced page in the column " + chunk.getPath());
                };
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        private PageHeader nextHeader() throws IOException {
            PageHeader header = ahead == null ? Util.readPageHeader(in) : ahead;
            ahead = null;
            if (header.getCompressed_page_size() > chunk.getTotalSize()
                    || header.getUncompressed_page_size() > chunk.getTotalUncompressedSize()) {
                throw new IOException("A page is larger than its column " + chunk.getPath());
            }
            return header;
        }

        private DataPage version1(PageHeader header) throws IOException {
            DataPageHeader page = header.getData_page_header();
            return new DataPageV1(
                    decompress(header, 0),
                    page.getNum_values(),
                    header.getUncompressed_page_size(),
                    noStatistics,
                    FORMAT.getEncoding(page.getRepetition_level_encoding()),
                    FORMAT.getEncoding(page.getDefinition_level_encoding()),
                    FORMAT.getEncoding(page.getEncoding()));
        }

        private DataPage version2(PageHeader header) throws IOException {
            DataPageHeaderV2 page = header.getData_page_header_v2();
            BytesInput repetitions = read(page.getRepetition_levels_byte_length());
            BytesInput definitions = read(page.getDefinition_levels_byte_length());
            int levels = (int) (repetitions.size() + definitions.size());
            return DataPageV2.uncompressed(
                    page.getNum_rows(),
                    page.getNum_nulls(),
                    page.getNum_values(),
                    repetitions,
                    definitions,
                    FORMAT.getEncoding(page.getEncoding()),
                    page.isIs_compressed()
                            ? decompress(header, levels)
                            : read(header.getCompressed_page_size() - levels),
                    noStatistics);
        }

        /** At once, since the columns share a codec, and some of them only decompress when their result is read. */
        @SuppressWarnings("deprecation") // Its successor needs an allocator, for what is on the heap already.
        private BytesInput decompress(PageHeader header, int skipped) throws IOException {
            byte[] stored = bytes(header.getCompressed_page_size() - skipped);
            int length = header.getUncompressed_page_size() - skipped;
            if (chunk.getCodec() != CompressionCodecName.ZSTD) {
                return BytesInput.from(
                        codec.decompress(BytesInput.from(stored), length).toByteBuffer());
            }

            // Parquet's own makes a context for each page, and streams it through two more buffers.

            byte[] page = new byte[length];
            try {
                Codec.ZSTD.decompress(stored, 0, stored.length, page);
            } catch (FirthException e) {
                throw new IOException("A damaged page in the column " + chunk.getPath() + ": " + e.getMessage());
            }
            return BytesInput.from(page);
        }

        private BytesInput read(int length) throws IOException {
            return BytesInput.from(bytes(length));
        }

        private byte[] bytes(int length) throws IOException {
            byte[] bytes = new byte[length];
            ByteStreams.readFully(in, bytes);
            return bytes;
        }
    }

    /** The columns take turns at the file's one stream. */
    private final class ChunkBytes extends InputStream {
        private final long end;
        private long position;

        ChunkBytes(ColumnChunkMetaData chunk) {
            position = chunk.getStartingPos();
            end = position + chunk.getTotalSize();
        }

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
        }

        @Override
        public int read(byte[] target, int offset, int length) throws IOException {
            if (position == end) {
                return -1;
            }
            int count = (int) Math.min(length, end - position);
            file.seek(position);
            file.readFully(target, offset, count);
            position += count;
            return count;
        }
    }
}
