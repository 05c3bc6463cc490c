package io.firth.server.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.FirthException;
import io.firth.commit.RefusalMessages;
import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CoordinatorState;
import io.firth.proto.StoredTable;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** Plays random commands on two replicas: one that runs on, and one that restarts from its checkpoint after each. */
class RandomHistoryTest {
    private static final int COMMANDS = 1000;

    /** The kinds of command that were accepted, and the fields of the checkpoint that were ever set. */
    private final Set<Object> seen = new HashSet<>();

    private static Object outcome(Metadata replica, CoordinatorCommand command) {
        try {
            return replica.apply(command);
        } catch (FirthException refused) {
            return RefusalMessages.of(refused);
        }
    }

    private static void decideOnly(Metadata replica, CoordinatorCommand command) {
        try {
            Effect unused = replica.decide(command);
        } catch (FirthException refused) {
            // It must have changed nothing either way.
        }
    }

    private void play(long seed) throws IOException {
        RandomCommands commands = new RandomCommands(seed);
        Metadata running = new Metadata(TestMetadata.FOUNDED);
        CoordinatorState checkpoint = running.save();
        for (int i = 0; i < COMMANDS; i++) {
            CoordinatorCommand command = commands.next(checkpoint);
            Supplier<String> where = () -> "with seed " + seed + " at " + command;
            decideOnly(running, command);
            assertThat(running.save()).as(where).isEqualTo(checkpoint);

            Metadata restarted = new Metadata(CoordinatorState.parseFrom(checkpoint.toByteString()));
            Object outcome = outcome(running, command);
            assertThat(outcome(restarted, command)).as(where).isEqualTo(outcome);
            checkpoint = restarted.save();
            assertThat(running.save().toByteString()).as(where).isEqualTo(checkpoint.toByteString());

            if (outcome instanceof ChangeResult) {
                seen.addAll(command.getAllFields().keySet());
                seen.addAll(command.getChange().getAllFields().keySet());
            }
            seen.addAll(checkpoint.getAllFields().keySet());
            checkpoint
                    .getTablesList()
                    .forEach(table -> seen.addAll(table.getAllFields().keySet()));
        }
    }

    @Test
    void decidingChangesNothingAndACheckpointHasAllThatMatters() throws IOException {
        for (long seed = 1; seed <= 7; seed++) {
            play(seed);
        }
        // These two take more commits than a history has. RetryMemoryTest saves and loads them.
        seen.add(CoordinatorState.getDescriptor().findFieldByName("earlier_outcomes"));
        seen.add(CoordinatorState.getDescriptor().findFieldByName("packed_properties"));
        // A new kind of command or a new stored field fails here until the random commands reach it.
        assertThat(seen)
                .containsAll(
                        CoordinatorCommand.getDescriptor().getOneofs().get(0).getFields())
                .containsAll(Change.getDescriptor().getFields())
                .containsAll(CoordinatorState.getDescriptor().getFields())
                .containsAll(StoredTable.getDescriptor().getFields());
    }
}
