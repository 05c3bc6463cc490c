package io.firth.lake.iceberg;

import io.firth.lake.parquet.LakeFolder;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.hadoop.fs.Path;

/** Copies Iceberg's Avro files with their own schemas and headers, so that what Firth does not know of stays. */
final class AvroCopies {
    private AvroCopies() {}

    static DataFileStream<GenericRecord> open(LakeFolder folder, Path file) throws IOException {
        try (InputStream in = folder.files().open(file)) {
            return new DataFileStream<>(new ByteArrayInputStream(in.readAllBytes()), new GenericDatumReader<>());
        }
    }

    /** It has yet to be given its output. */
    static DataFileWriter<GenericRecord> writerLike(DataFileStream<GenericRecord> original) {
        DataFileWriter<GenericRecord> writer = new DataFileWriter<>(new GenericDatumWriter<>());
        original.getMetaKeys().stream()
                .filter(key -> !DataFileWriter.isReservedMeta(key))
                .forEach(key -> writer.setMeta(key, original.getMeta(key)));
        return writer.setCodec(CodecFactory.deflateCodec(CodecFactory.DEFAULT_DEFLATE_LEVEL));
    }
}
