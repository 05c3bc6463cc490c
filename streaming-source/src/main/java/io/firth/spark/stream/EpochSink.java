package io.firth.spark.stream;

import static io.firth.ErrorCode.INVALID_OPTION;

import io.firth.spark.connect.SparkOptions;
import io.firth.spark.write.SparkBatchWrite;
import io.firth.spark.write.WriteSpec;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.write.DataWriter;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.connector.write.streaming.StreamingDataWriterFactory;
import org.apache.spark.sql.connector.write.streaming.StreamingWrite;

/** Writes each micro-batch as one commit, which a replay of the same epoch of the same query cannot repeat. */
public final class EpochSink implements StreamingWrite {
    private record Writers(DataWriterFactory batch) implements StreamingDataWriterFactory {
        @Override
        public DataWriter<InternalRow> createWriter(int partitionId, long taskId, long epochId) {
            return batch.createWriter(partitionId, taskId);
        }
    }

    private final WriteSpec write;
    private final SparkBatchWrite job;
    private final String writer;

    public EpochSink(WriteSpec write) {
        if (SparkOptions.TXN_APP.find(write.options()).isPresent()) {
            throw INVALID_OPTION.error("txnAppId is for batch writes. A stream is exactly-once by its checkpoint.");
        }
        job = new SparkBatchWrite(write);
        this.write = write;
        writer = "stream:" + write.info().queryId();
    }

    @Override
    public StreamingDataWriterFactory createStreamingWriterFactory(PhysicalWriteInfo info) {
        return new Writers(job.createBatchWriterFactory(info));
    }

    @Override
    public boolean useCommitCoordinator() {
        return job.useCommitCoordinator();
    }

    @Override
    public void commit(long epochId, WriterCommitMessage[] messages) {
        // In complete mode each batch has every row, so none can be missing or count twice.
        long notBefore = write.overwrite().isPresent()
                ? Long.MAX_VALUE
                : WrittenEpochs.checkNoneLost(write.table(), job.lastEpoch(writer), epochId, job::nextCommit);
        job.commitEpoch(messages, writer, epochId, notBefore);
    }

    @Override
    public void abort(long epochId, WriterCommitMessage[] messages) {
        job.abort(messages);
    }
}
