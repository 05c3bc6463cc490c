package io.firth.kafka.produce;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.batch.ColumnCursor;
import io.firth.batch.Payload;
import io.firth.batch.PayloadWriter;
import io.firth.batch.RowBatch;
import io.firth.kafka.topic.Topic;
import io.firth.key.BatchDivider;
import io.firth.key.BucketHasher;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Placed;
import io.firth.proto.Produced;
import io.firth.proto.WriteBatch;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.spec.TopicLog.Stretch;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;

/**
 * One batch of a producer on its way to one table. If the table has a bucket key, every bucket gets a piece, with or
 * without rows, so that each sees the producer's numbers without gaps. Not thread-safe.
 */
final class Shipment {
    /** What one bucket gets. */
    static final class Piece {
        final Shipment shipment;
        final Bucket bucket;
        final ByteString payload;
        Placed placed = Placed.getDefaultInstance();
        ApiError error = ApiError.NONE;

        Piece(Shipment shipment, Bucket bucket, ByteString payload) {
            this.shipment = shipment;
            this.bucket = bucket;
            this.payload = payload;
        }

        WriteBatch batch() {
            return WriteBatch.newBuilder()
                    .setBucket(bucket.id())
                    .setWriter(shipment.writer)
                    .setProduced(shipment.numbers)
                    .setPayload(payload)
                    .build();
        }
    }

    final Topic topic;
    final long commitId;
    final long writer;
    private final int partition;
    private final Produced numbers;

    /** The rows that no bucket has taken yet. */
    private ByteString payload;

    private List<Piece> pieces = List.of();
    private ApiError error = ApiError.NONE;
    private long offset = -1;

    /** With commit id 0 it is written directly. */
    Shipment(Topic topic, int partition, long commitId, long writer, Produced numbers, RowBatch rows) {
        this.topic = topic;
        this.partition = partition;
        this.commitId = commitId;
        this.writer = writer;
        this.numbers = numbers;
        payload = encode(rows);
    }

    private ByteString encode(RowBatch rows) {
        TableSpec table = topic.table();
        return rows.rows() == 0
                ? ByteString.EMPTY
                : UnsafeByteOperations.unsafeWrap((table.keyed()
                                ? PayloadWriter.forTransfer(table, table.allColumns())
                                : PayloadWriter.forLog(table, table.allColumns()))
                        .encode(rows));
    }

    long bytes() {
        return payload.size();
    }

    /** Those that no bucket has taken yet. There must be some. */
    RowBatch rows() {
        return Payload.of(payload).decode(topic.table().schema(), topic.table().allColumns());
    }
    /** The same whenever its producer sends it. */
    ByteString identity() {
        return ByteString.copyFrom(Hashing.murmur3_128()
                .newHasher()
                .putLong(writer)
                .putBytes(numbers.toByteArray())
                .hash()
                .asBytes());
    }

    private boolean isHashed() {
        return topic.table().bucketKey().length > 0;
    }

    /** Divides what is left among a generation's buckets. */
    List<Piece> divide(PartitionMeta generation) {
        Map<Bucket, ByteString> shares = payload.isEmpty()
                ? Map.of()
                : BatchDivider.divide(topic.table(), payload, generation, partition).stream()
                        .collect(toMap(BatchDivider.Share::bucket, BatchDivider.Share::payload));
        List<Bucket> buckets = isHashed()
                ? Bucket.of(generation)
                : List.of(new Bucket(generation, partition % generation.getBucketPlacementsCount()));
        pieces = buckets.stream()
                .map(bucket -> new Piece(this, bucket, shares.getOrDefault(bucket, ByteString.EMPTY)))
                .toList();
        return pieces;
    }

    /** Once every piece is answered. Returns whether some have to go on to the next generation. */
    boolean settle() {
        pieces.stream()
                .map(Shipment::errorOf)
                .filter(ApiError::isFailure)
                .findFirst()
                .ifPresent(this::fail);
        Set<Integer> closed = pieces.stream()
                .filter(piece -> piece.placed.getFate() == Placed.Fate.CLOSED)
                .map(piece -> piece.bucket.index())
                .collect(toSet());
        Piece first = pieces.get(0);
        if (closed.isEmpty() && !isHashed() && first.bucket.index() == partition) {
            offset = Stretch.of(first.bucket).inPartition(first.placed.getOffset());
        }
        if (!closed.isEmpty() && closed.size() < pieces.size() && !payload.isEmpty()) {
            RowBatch rows = rows();
            BucketHasher hasher = new BucketHasher(topic.table(), topic.table().allColumns());
            ColumnCursor cursor = rows.cursor();
            payload = encode(
                    rows.filter(row -> closed.contains(hasher.bucket(cursor.at(row), first.bucket.partition()))));
        }
        return error.isSuccess() && !closed.isEmpty();
    }

    /**
     * Whether the last generation that it was divided among has none of it, and so has none of its writer's later
     * batches.
     */
    boolean wasNotThere() {
        return pieces.stream().allMatch(piece -> piece.placed.getFate() == Placed.Fate.CLOSED);
    }

    private static ApiError errorOf(Piece piece) {
        return switch (piece.placed.getFate()) {
            case OUT_OF_ORDER -> new ApiError(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER);
            case OLD_EPOCH -> new ApiError(Errors.INVALID_PRODUCER_EPOCH);
            default -> piece.error;
        };
    }

    void fail(ApiError reason) {
        error = reason;
    }

    ApiError error() {
        return error;
    }

    /** In its partition, or -1 if its rows did not simply go there. */
    long offset() {
        return offset;
    }
}
