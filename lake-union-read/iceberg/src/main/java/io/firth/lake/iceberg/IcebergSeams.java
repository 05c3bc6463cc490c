package io.firth.lake.iceberg;

import io.firth.FirthException;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.parquet.FileNames;
import io.firth.lake.parquet.LakeFolder;
import io.firth.lake.parquet.SeamFiles;
import io.firth.proto.Seam;
import java.io.ByteArrayOutputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Base64;
import java.util.Optional;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.hadoop.fs.Path;
import org.apache.iceberg.Snapshot;

/**
 * A snapshot's summary has the number of its seam, and the header of its manifest list has the seam. No tool removes that file while the
 * snapshot lasts, and unlike the summary it is not written again with each later commit.
 */
record IcebergSeams(LakeFolder folder) {
    static final String PROPERTY = "firth.seam";

    /** Or -1 for another tool's snapshot. */
    static long numberOf(Snapshot snapshot) {
        return snapshot.summary() == null
                ? -1
                : Long.parseLong(snapshot.summary().getOrDefault(PROPERTY, "-1"));
    }

    SeamFiles former() {
        return new SeamFiles(folder.files(), folder.formerSeams());
    }

    /** Its manifest list must be no part of the table yet. */
    void write(Snapshot snapshot, Seam seam) {
        ByteArrayOutputStream copy = new ByteArrayOutputStream();
        try {
            try (DataFileStream<GenericRecord> list = open(snapshot);
                    DataFileWriter<GenericRecord> writer = AvroCopies.writerLike(list)) {
                // PyIceberg reads every value of the header as text.
                writer.setMeta(PROPERTY, Base64.getEncoder().encode(LakeSnapshot.SEAM_FILE.wrap(seam)))
                        .create(list.getSchema(), copy)
                        .appendAllFrom(list, false);
            }
            try (OutputStream out = folder.files().create(location(snapshot), true)) {
                copy.writeTo(out);
            }
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }

    /** Empty for a snapshot of the first release, which has a file of its own. */
    Optional<Seam> inHeader(Snapshot snapshot) throws IOException {
        try (DataFileStream<GenericRecord> list = open(snapshot)) {
            return Optional.ofNullable(list.getMeta(PROPERTY))
                    .map(bytes -> LakeSnapshot.SEAM_FILE.unwrap(
                            Base64.getDecoder().decode(bytes), Seam.parser(), location(snapshot)));
        } catch (FileNotFoundException expired) {
            return Optional.empty();
        }
    }

    /** In this folder, even if the lake was moved here and still names its old one. */
    private Path location(Snapshot snapshot) {
        return new Path(new Path(folder.path(), "metadata"), FileNames.of(snapshot.manifestListLocation()));
    }

    private DataFileStream<GenericRecord> open(Snapshot snapshot) throws IOException {
        return AvroCopies.open(folder, location(snapshot));
    }
}
