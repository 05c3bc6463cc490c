package io.firth.node.access;

import static io.firth.ErrorCode.UNSUPPORTED;
import static io.firth.node.access.Need.LOGIN;
import static io.firth.node.access.Need.READ;
import static io.firth.node.access.Need.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import io.firth.wire.Statuses;
import io.firth.wire.Threads;
import io.grpc.CallOptions;
import io.grpc.MethodDescriptor;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.arrow.flight.impl.Flight;
import org.apache.arrow.flight.impl.FlightServiceGrpc;

/** The calls of the Flight port. */
final class FlightWays {
    private static final Flight.FlightDescriptor ORDERS = Flight.FlightDescriptor.newBuilder()
            .setType(Flight.FlightDescriptor.DescriptorType.PATH)
            .addPath("shop")
            .addPath("orders")
            .build();

    /** Any call can be made as a stream both ways. */
    private static final class Call<Q extends MessageLite, R> implements StreamObserver<R> {
        final StreamObserver<Q> requests;
        private final List<R> replies = new ArrayList<>();
        private final CompletableFuture<List<R>> ended = new CompletableFuture<>();

        Call(Visitor visitor, MethodDescriptor<Q, R> method) {
            visitor.says(Shop.ORDERS);
            requests = ClientCalls.asyncBidiStreamingCall(visitor.flight.newCall(method, CallOptions.DEFAULT), this);
        }

        List<R> finish(Q last) {
            requests.onNext(last);
            requests.onCompleted();
            return Threads.join(ended);
        }

        @Override
        public void onNext(R reply) {
            replies.add(reply);
        }

        @Override
        public void onError(Throwable failure) {
            ended.completeExceptionally(Statuses.decode(failure, "Flight"));
        }

        @Override
        public void onCompleted() {
            ended.complete(replies);
        }
    }

    private FlightWays() {}

    private static <Q extends MessageLite> Way rpc(Need need, MethodDescriptor<Q, ?> method, Q request) {
        return Way.of(
                method.getFullMethodName(), need, (shop, visitor) -> () -> new Call<>(visitor, method).finish(request));
    }

    private static Flight.Ticket ticket(Visitor visitor) {
        return new Call<>(visitor, FlightServiceGrpc.getGetFlightInfoMethod())
                .finish(ORDERS)
                .get(0)
                .getEndpoint(0)
                .getTicket();
    }

    /** The schema, and a batch that has the shop's row. */
    private static List<Flight.FlightData> contents(Shop shop) {
        Visitor reader = shop.visitor(ChangeWays.BYSTANDER);
        return new Call<>(reader, FlightServiceGrpc.getDoGetMethod()).finish(ticket(reader));
    }

    static List<Way> all() {
        return Stream.concat(
                        Stream.of(
                                rpc(
                                        LOGIN,
                                        FlightServiceGrpc.getHandshakeMethod(),
                                        Flight.HandshakeRequest.getDefaultInstance()),
                                Way.of(
                                        FlightServiceGrpc.getListFlightsMethod().getFullMethodName(),
                                        READ,
                                        (shop, visitor) -> () -> Way.lists(
                                                new Call<>(visitor, FlightServiceGrpc.getListFlightsMethod())
                                                        .finish(Flight.Criteria.getDefaultInstance()),
                                                "orders")),
                                rpc(READ, FlightServiceGrpc.getGetSchemaMethod(), ORDERS),
                                rpc(READ, FlightServiceGrpc.getGetFlightInfoMethod(), ORDERS),
                                Way.of(
                                                FlightServiceGrpc.getDoGetMethod()
                                                        .getFullMethodName(),
                                                READ,
                                                (shop, visitor) -> {
                                                    Flight.Ticket ticket = ticket(shop.visitor(ChangeWays.BYSTANDER));
                                                    return () -> assertThat(new Call<>(
                                                                            visitor, FlightServiceGrpc.getDoGetMethod())
                                                                    .finish(ticket))
                                                            .hasSize(2);
                                                })
                                        .as("with another's ticket"),
                                Way.of(
                                        FlightServiceGrpc.getDoActionMethod().getFullMethodName(),
                                        READ,
                                        (shop, visitor) -> {
                                            Flight.Action release = Flight.Action.newBuilder()
                                                    .setType("release")
                                                    .setBody(ticket(shop.visitor(ChangeWays.BYSTANDER))
                                                            .getTicket())
                                                    .build();
                                            return () -> new Call<>(visitor, FlightServiceGrpc.getDoActionMethod())
                                                    .finish(release);
                                        }),
                                put()),
                        Stream.of(
                                        rpc(LOGIN, FlightServiceGrpc.getPollFlightInfoMethod(), ORDERS),
                                        rpc(
                                                LOGIN,
                                                FlightServiceGrpc.getDoExchangeMethod(),
                                                Flight.FlightData.getDefaultInstance()),
                                        rpc(
                                                LOGIN,
                                                FlightServiceGrpc.getListActionsMethod(),
                                                Flight.Empty.getDefaultInstance()))
                                .map(unimplemented -> unimplemented.endingIn(UNSUPPORTED)))
                .toList();
    }

    /** It deletes the shop's row. */
    private static Way put() {
        return Way.of(FlightServiceGrpc.getDoPutMethod().getFullMethodName(), WRITE, (shop, visitor) -> {
                    List<Flight.FlightData> contents = contents(shop);
                    Call<Flight.FlightData, Flight.PutResult> call =
                            new Call<>(visitor, FlightServiceGrpc.getDoPutMethod());
                    call.requests.onNext(contents.get(0).toBuilder()
                            .setFlightDescriptor(Flight.FlightDescriptor.newBuilder()
                                    .setType(Flight.FlightDescriptor.DescriptorType.CMD)
                                    .setCmd(ByteString.copyFromUtf8(
                                            "{\"table\": \"shop.orders\", \"delete\": true, \"rows\": 1}")))
                            .build());
                    // It follows the put on the same connection, and has more to do.
                    Flight.Ticket unused = ticket(visitor);
                    return () -> call.finish(contents.get(1));
                })
                .leftOpen();
    }
}
