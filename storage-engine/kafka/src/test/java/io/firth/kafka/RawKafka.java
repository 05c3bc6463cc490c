package io.firth.kafka;

import static io.firth.kafka.TestKafka.PATIENCE;
import static io.firth.kafka.TestKafka.bytes;
import static io.firth.kafka.TestKafka.send;
import static io.firth.kafka.TestKafka.values;

import com.google.common.primitives.Bytes;
import com.google.common.primitives.Ints;
import io.firth.kafka.wire.KafkaPort;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.utils.Utils;

/** Sends what Kafka's clients would not. */
final class RawKafka implements AutoCloseable {
    final Socket socket;

    RawKafka(TestKafka kafka) throws IOException {
        socket = new Socket(InetAddress.getLoopbackAddress(), kafka.port(KafkaPort.DISTANCE));
        socket.setSoTimeout((int) PATIENCE.toMillis());
        socket.setTcpNoDelay(true);
    }

    static byte[] encode(ApiMessage request, int version) {
        RequestHeader header = new RequestHeader(ApiKeys.forId(request.apiKey()), (short) version, "raw", 7);
        return Utils.toArray(RequestUtils.serialize(header.data(), header.headerVersion(), request, (short) version));
    }

    void write(byte[] frame) throws IOException {
        socket.getOutputStream().write(Bytes.concat(Ints.toByteArray(frame.length), frame));
    }

    /** Empty if the server has hung up. */
    Optional<ByteBuffer> readFrame() throws IOException {
        try {
            DataInputStream in = new DataInputStream(socket.getInputStream());
            return Optional.of(ByteBuffer.wrap(in.readNBytes(in.readInt())));
        } catch (EOFException | SocketException closed) {
            return Optional.empty();
        }
    }

    <R> R ask(ApiMessage request, int version, Class<R> type) throws IOException {
        write(encode(request, version));
        return type.cast(AbstractResponse.parseResponse(
                        readFrame().orElseThrow(),
                        new RequestHeader(ApiKeys.forId(request.apiKey()), (short) version, "raw", 7))
                .data());
    }

    static ProduceRequestData produce(String topic, MemoryRecords records) {
        ProduceRequestData request = new ProduceRequestData().setAcks((short) -1);
        request.topicData()
                .add(new TopicProduceData()
                        .setName(topic)
                        .setPartitionData(List.of(new PartitionProduceData().setRecords(records))));
        return request;
    }

    PartitionProduceResponse send(String topic, MemoryRecords records) throws IOException {
        return ask(produce(topic, records), 11, ProduceResponseData.class)
                .responses()
                .iterator()
                .next()
                .partitionResponses()
                .get(0);
    }

    /** As producer 5, to partition 0. Returns the offset or the error. */
    String send(String topic, int epoch, int sequence, String... values) throws IOException {
        PartitionProduceResponse result = send(
                topic,
                MemoryRecords.withIdempotentRecords(
                        Compression.NONE,
                        5,
                        (short) epoch,
                        sequence,
                        Stream.of(values)
                                .map(value -> new SimpleRecord(1, bytes(value)))
                                .toArray(SimpleRecord[]::new)));
        return result.errorCode() == 0
                ? Long.toString(result.baseOffset())
                : Errors.forCode(result.errorCode()).name();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
