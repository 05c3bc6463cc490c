package io.firth.server.simulation;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.GroupCommand;
import io.firth.proto.GroupOrder;
import io.firth.proto.GroupState;
import io.firth.proto.Turn;
import io.firth.server.raft.ReplicatedLog;
import io.firth.wire.Framing;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The simulation can fail: it finds each of these bugs, names the rule that it breaks, and fails alike when the seed is replayed. */
class PlantedBugsTest {
    /** Far more than any of them needs, since a change to the product gives each seed another run. */
    private static final int SEEDS = 200;

    private static final int FAULTS = 200;

    @RegisterExtension
    final SimulationFixture simulation = new SimulationFixture();

    static Stream<Arguments> bugs() {
        return Stream.of(
                arguments("a write is answered before it is committed", "ACKNOWLEDGED_IS_DURABLE", answersEarly()),
                arguments(
                        "a commit is not published in its last group",
                        "ACKNOWLEDGED_IS_DURABLE|WRITE_IS_ONE_COMMIT",
                        proposes(command -> {
                            if (command.getDecide().getGroupsCount() > 1) {
                                int first = command.getDecide().getGroups(0);
                                command.getDecideBuilder().clearGroups().addGroups(first);
                            }
                        })),
                arguments("a stream's epoch is not stored", "WRITE_IS_ONE_COMMIT", proposes(command -> {
                    if (command.hasDecide()) {
                        command.getDecideBuilder().getRequestBuilder().clearProperties();
                    }
                })),
                arguments("a deposed leader answers reads", "QUERY_SEES_ONE_MOMENT|SEAM_IS_EXACT", readsWithoutProof()),
                arguments(
                        "a fence does not hold direct writers",
                        "STATEMENTS_ARE_SERIALIZABLE|WRITE_IS_ONE_COMMIT",
                        orders(order -> {
                            if (order.hasFence()) {
                                order.getFenceBuilder().setMode(Turn.Mode.OVER);
                            }
                        })),
                arguments("a statement's reads are not checked", "STATEMENTS_ARE_SERIALIZABLE", orders(order -> {
                    if (order.hasFindChange()) {
                        order.getFindChangeBuilder().clearRanges();
                    }
                })),
                arguments("a lease pins nothing", "NO_ROW_GOES_UNASKED", proposes(command -> {
                    if (command.getChange().hasPutLease()) {
                        command.getChangeBuilder().getPutLeaseBuilder().clearPins();
                    }
                })),
                arguments("a seam is stored one offset too far", "NO_ROW_GOES_UNASKED", proposes(command -> {
                    command.getChange()
                            .getReportSeam()
                            .getEndsMap()
                            .forEach((bucket, end) -> command.getChangeBuilder()
                                    .getReportSeamBuilder()
                                    .putEnds(bucket, end + 1));
                })),
                arguments("a checkpoint lacks the writers' sequences", "REPLICAS_AGREE", forgetsWriters()),
                arguments("a turn is never forgotten", "Stuck", proposes(command -> {
                    if (command.hasForgetTurn()) {
                        command.setForgetTurn("another");
                    }
                })));
    }

    /** It takes some twenty seeds. */
    @Test
    @Tag("soak")
    void aMissingPauseIsFound() throws IOException {
        itIsFound("direct writes go on while a moment is taken", "QUERY_SEES_ONE_MOMENT", orders(order -> {
            if (order.hasPause()) {
                order.getPauseBuilder().clearTables();
            }
        }));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("bugs")
    @Tag("slow")
    void itIsFound(String bug, String brokenRules, Defect defect) throws IOException {
        for (long seed = 1; seed <= SEEDS; seed++) {
            try {
                Simulation.Result unused = simulation.run(seed, FAULTS, defect);
            } catch (AssertionError found) {
                long failing = seed;
                System.out.printf("%s: %s%n", bug, found.getMessage());
                if (found.getMessage().matches("(?s)(" + brokenRules + ").*")) {
                    assertThatThrownBy(() -> simulation.run(failing, FAULTS, defect))
                            .hasMessage(found.getMessage());
                    return;
                }
            }
        }
        fail("No seed found that " + bug + ".");
    }

    private static Defect orders(Consumer<GroupOrder.Builder> change) {
        return new Defect() {
            @Override
            public GroupOrder received(GroupOrder order) {
                GroupOrder.Builder changed = order.toBuilder();
                change.accept(changed);
                return changed.build();
            }
        };
    }

    private static Defect proposes(Consumer<CoordinatorCommand.Builder> change) {
        return members(member -> new Forwarding(member) {
            @Override
            public <T> CompletableFuture<T> propose(MessageLite command, Parser<T> outcome) {
                MessageLite.Builder changed = command.toBuilder();
                if (changed instanceof CoordinatorCommand.Builder coordinators) {
                    change.accept(coordinators);
                }
                return super.propose(changed.build(), outcome);
            }
        });
    }

    private static Defect answersEarly() {
        return members(member -> new Forwarding(member) {
            @Override
            public <T> CompletableFuture<T> propose(MessageLite command, Parser<T> outcome) {
                CompletableFuture<T> committed = super.propose(command, outcome);
                try {
                    return command instanceof GroupCommand given && given.hasWrite()
                            ? CompletableFuture.completedFuture(outcome.parseFrom(new byte[0]))
                            : committed;
                } catch (InvalidProtocolBufferException e) {
                    throw new UncheckedIOException(e);
                }
            }
        });
    }

    private static Defect readsWithoutProof() {
        return members(member -> new Forwarding(member) {
            @Override
            public void catchUp() {
                checkLeader();
            }
        });
    }

    private static Defect forgetsWriters() {
        return new Defect() {
            @Override
            public void checkpointed(Path folder) throws IOException {
                Framing framing = new Framing("FGRP", 2);
                Path file = folder.resolve("manifest");
                GroupState.Builder state =
                        framing.unwrap(Files.readAllBytes(file), GroupState.parser(), file).toBuilder();
                state.getBucketsBuilderList().forEach(bucket -> bucket.clearWriters());
                Files.write(file, framing.wrap(state.build()));
            }
        };
    }

    private static Defect members(Function<ReplicatedLog, ReplicatedLog> wrap) {
        return new Defect() {
            @Override
            public ReplicatedLog around(ReplicatedLog member) {
                return wrap.apply(member);
            }
        };
    }

    private static class Forwarding implements ReplicatedLog {
        private final ReplicatedLog member;

        Forwarding(ReplicatedLog member) {
            this.member = member;
        }

        @Override
        public int id() {
            return member.id();
        }

        @Override
        public long term() {
            return member.term();
        }

        @Override
        public boolean isLeader() {
            return member.isLeader();
        }

        @Override
        public void checkLeader() {
            member.checkLeader();
        }

        @Override
        public void checkRunning() {
            member.checkRunning();
        }

        @Override
        public <T> CompletableFuture<T> propose(MessageLite command, Parser<T> outcome) {
            return member.propose(command, outcome);
        }

        @Override
        public void catchUp() {
            member.catchUp();
        }
    }
}
