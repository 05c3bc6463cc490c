package io.firth.kafka.wire;

import static io.firth.ErrorCode.UNAVAILABLE;

import io.firth.gateway.backend.Room;
import io.firth.gateway.backend.Slots;
import io.grpc.netty.shaded.io.netty.buffer.ByteBuf;
import io.grpc.netty.shaded.io.netty.buffer.Unpooled;
import io.grpc.netty.shaded.io.netty.channel.ChannelHandlerContext;
import io.grpc.netty.shaded.io.netty.channel.ChannelInboundHandlerAdapter;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Cuts one connection's bytes into requests, and answers them in their order. A request begins once the one before it
 * is answered, but produce requests overlap. Only the connection's network thread uses it.
 */
final class Conversation extends ChannelInboundHandlerAdapter {
    private static final Logger log = LoggerFactory.getLogger(Conversation.class);
    private static final int MAX_REQUEST_BYTES = 10 << 20;
    private static final int MAX_LOGIN_BYTES = 64 << 10;

    /** It reads no further until one of them is answered. */
    private static final int MAX_UNANSWERED = 8;

    private static final Duration LOGIN_TIME = Duration.ofSeconds(30);
    private static final Duration IDLE_TIME = Duration.ofMinutes(10);

    private final KafkaClient client;
    private final Dispatcher dispatcher;
    private final Room room;
    private final Deque<ByteBuf> input = new ArrayDeque<>();
    private final ByteBuffer size = ByteBuffer.allocate(Integer.BYTES);

    /** One for each request that is being read, served or answered. */
    private final Deque<Room.Share> shares = new ArrayDeque<>();

    private @Nullable ByteBuffer request;
    private boolean awaitsRoom;
    private CompletableFuture<?> lastAnswered = CompletableFuture.completedFuture(true);

    /** The start of the last request, if that is a produce request. */
    private @Nullable CompletableFuture<?> lastProduce;

    private long activeAt = System.nanoTime();
    private Future<?> watch = CompletableFuture.completedFuture(true);

    Conversation(KafkaClient client, Dispatcher dispatcher, Room room) {
        this.client = client;
        this.dispatcher = dispatcher;
        this.room = room;
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        watch = context.executor()
                .scheduleWithFixedDelay(
                        () -> {
                            boolean served = !lastAnswered.isDone();
                            if (!client.isKnown() || (!served && System.nanoTime() - activeAt > IDLE_TIME.toNanos())) {
                                hangUp(context);
                            }
                        },
                        LOGIN_TIME.toSeconds(),
                        LOGIN_TIME.toSeconds(),
                        TimeUnit.SECONDS);
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
        input.add((ByteBuf) bytes);
        activeAt = System.nanoTime();
        readOn(context);
    }

    private void readOn(ChannelHandlerContext context) {
        while (context.channel().isActive() && !awaitsRoom) {
            ByteBuffer body = request;
            if (body == null) {
                if (shares.size() >= MAX_UNANSWERED || !fill(size)) {
                    break;
                }
                reserve(context, size.clear().getInt(0));
            } else if (fill(body)) {
                request = null;
                serve(context, body.flip(), shares.getLast());
            } else {
                break;
            }
        }
        context.channel().config().setAutoRead(input.isEmpty());
    }

    private boolean fill(ByteBuffer target) {
        while (target.hasRemaining() && !input.isEmpty()) {
            ByteBuf next = input.element();
            int count = Math.min(target.remaining(), next.readableBytes());
            next.readBytes(target.slice(target.position(), count));
            target.position(target.position() + count);
            if (!next.isReadable()) {
                input.remove().release();
            }
        }
        return !target.hasRemaining();
    }

    private void reserve(ChannelHandlerContext context, int bytes) {
        if (bytes <= 0 || bytes > (client.isKnown() ? MAX_REQUEST_BYTES : MAX_LOGIN_BYTES)) {
            log.debug("{} announced a request of {} bytes.", client.host(), bytes);
            hangUp(context);
            return;
        }
        Room.Share share = room.enter(() -> hangUp(context));
        shares.add(share);
        CompletableFuture<Boolean> granted = share.resize(bytes);
        if (granted.isDone() && !granted.isCompletedExceptionally()) {
            expect(bytes, share);
            return;
        }
        awaitsRoom = true;
        Future<?> unused = granted.whenCompleteAsync(
                (done, failure) -> {
                    if (failure != null) {
                        hangUp(context);
                        return;
                    }
                    awaitsRoom = false;
                    expect(bytes, share);
                    readOn(context);
                },
                context.executor());
    }

    private void expect(int bytes, Room.Share share) {
        request = ByteBuffer.allocate(bytes);
        share.awaitClient();
    }

    private void serve(ChannelHandlerContext context, ByteBuffer bytes, Room.Share share) {
        share.awaitNode();
        boolean produces = Dispatcher.isProduce(bytes);
        CompletableFuture<?> turn = produces && lastProduce != null ? lastProduce : lastAnswered;
        CompletableFuture<CompletionStage<Dispatcher.Answer>> started = turn.thenApplyAsync(
                before -> dispatcher.start(client, bytes, share), dispatcher.threadsFor(client, bytes));
        lastProduce = produces ? started : null;
        lastAnswered = lastAnswered
                .<Dispatcher.Answer, CompletionStage<Boolean>>thenCombineAsync(
                        started.thenCompose(answer -> answer),
                        (before, answer) -> send(context, answer, share),
                        context.executor())
                .thenCompose(sent -> sent)
                .whenComplete((sent, failure) -> {
                    if (failure != null) {
                        exceptionCaught(context, failure);
                    }
                });
    }

    /** The result fails, once the answer has left, if it is the connection's last. */
    private CompletableFuture<Boolean> send(ChannelHandlerContext context, Dispatcher.Answer answer, Room.Share share) {
        int bytes = answer.parts().stream().mapToInt(ByteBuffer::remaining).sum();
        CompletableFuture<Boolean> next = new CompletableFuture<>();
        if (!share.growUnasked(bytes)) {
            throw Slots.busy();
        }
        share.awaitClient();
        Future<?> unused = context.writeAndFlush(
                        answer.parts().isEmpty()
                                ? Unpooled.EMPTY_BUFFER
                                : Unpooled.wrappedBuffer(Stream.concat(
                                                Stream.of(ByteBuffer.allocate(Integer.BYTES)
                                                        .putInt(0, bytes)),
                                                answer.parts().stream())
                                        .toArray(ByteBuffer[]::new)))
                .addListener(written -> {
                    shares.remove(share);
                    share.close();
                    activeAt = System.nanoTime();
                    if (answer.isLast() || !written.isSuccess()) {
                        next.completeExceptionally(UNAVAILABLE.error("The connection is over."));
                    } else {
                        next.complete(true);
                        readOn(context);
                    }
                });
        return next;
    }

    private static void hangUp(ChannelHandlerContext context) {
        Future<?> unused = context.close();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
        log.debug("The Kafka connection of {} is closed: {}", client.host(), failure.toString());
        hangUp(context);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        watch.cancel(false);
        client.leave();
        input.forEach(ByteBuf::release);
        input.clear();

        // A request that is being served holds its memory until that is over.

        List<Room.Share> held = List.copyOf(shares);
        Future<?> unused = lastAnswered.whenComplete((done, failure) -> held.forEach(Room.Share::close));
    }
}
