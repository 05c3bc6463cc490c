package io.firth.gateway.flight;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.protobuf.ByteString;
import io.firth.gateway.backend.Signatures;
import io.firth.gateway.json.Documents;
import io.firth.lake.plan.Splits;
import io.firth.proto.SplitList;
import io.firth.proto.SplitMeta;
import io.firth.wire.Framing;
import java.util.List;
import java.util.OptionalLong;
import org.apache.arrow.flight.impl.Flight.FlightEndpoint;
import org.apache.arrow.flight.impl.Flight.Ticket;

/**
 * An endpoint is some splits. Its ticket has the cluster's signature, since a node reads the files that a split names
 * with its own credentials.
 */
record Endpoints(Signatures signatures) {
    private static final Framing SEVERAL = new Framing("FSPS", 1);
    /**
     * Small splits share an endpoint once there are more than this many, since each endpoint costs its client a call.
     */
    private static final int FEW = 16;

    private static final long MOST_ROWS = 1 << 20;
    /** Opening a split takes as long as reading so many rows. */
    private static final long OPENING_ROWS = 4096;
    /** {@code rows} is an upper estimate. An {@code ordered} endpoint gives its rows in the same order each time. */
    record Notes(long rows, boolean ordered) {}

    List<FlightEndpoint> of(List<SplitMeta> splits, OptionalLong limit) {
        long total = splits.stream().mapToLong(Endpoints::cost).sum();
        return Splits.pack(splits, Endpoints::cost, splits.size() <= FEW ? 0 : Math.min(MOST_ROWS, total / FEW))
                .stream()
                .map(some -> endpoint(some, limit))
                .toList();
    }

    private static long cost(SplitMeta split) {
        return OPENING_ROWS + Math.max(0, Splits.rows(split));
    }

    private FlightEndpoint endpoint(List<SplitMeta> splits, OptionalLong limit) {
        SplitList.Builder list = SplitList.newBuilder().addAllSplits(splits);
        limit.ifPresent(list::setLimit);
        return FlightEndpoint.newBuilder()
                .setTicket(
                        Ticket.newBuilder().setTicket(ByteString.copyFrom(signatures.sign(SEVERAL.wrap(list.build())))))
                .setAppMetadata(ByteString.copyFrom(Documents.write(new Notes(
                        splits.stream().mapToLong(Splits::rows).sum(),
                        splits.stream().noneMatch(SplitMeta::hasKeys)))))
                .build();
    }
    /** A server of the first release signs one bare split, and may be beside this one during an upgrade. */
    SplitList open(ByteString ticket) {
        byte[] content = signatures
                .open(ticket.toByteArray())
                .orElseThrow(() -> INVALID_ARGUMENT.error(
                        "The ticket is damaged, or is not of this cluster. Take one from GetFlightInfo."));
        return ByteString.copyFrom(content).startsWith(ByteString.copyFromUtf8(SEVERAL.magic()))
                ? SEVERAL.unwrap(content, SplitList.parser(), "The ticket")
                : SplitList.newBuilder()
                        .addSplits(Splits.SERIALIZED.unwrap(content, SplitMeta.parser(), "The ticket"))
                        .build();
    }
}
