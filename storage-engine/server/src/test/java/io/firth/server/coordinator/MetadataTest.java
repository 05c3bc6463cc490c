package io.firth.server.coordinator;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.Change;
import io.firth.proto.Clearing;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.Filter;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.TableDefinition;
import io.firth.testing.TestTables;
import java.util.List;
import org.junit.jupiter.api.Test;

class MetadataTest {
    private final TestMetadata state = new TestMetadata();

    @Test
    void aRepeatedChangeGetsItsFirstAnswer() {
        Change.Builder creation = TestMetadata.creation(TestTables.freshPath(), TestTables.LOG, false)
                .setRequestId("first");
        assertThat(state.change(creation)).isEqualTo(state.change(creation));
        assertRefused(ErrorCode.TABLE_EXISTS, "exists", () -> state.change(creation.setRequestId("second")));
    }

    /** Any other exception would halt the coordinator, and again at every replay. */
    @Test
    void aMalformedRequestIsARefusal() {
        long table = state.create(TableDefinition.of(Field.of("day", DataType.DATE), Field.of("v", DataType.INT))
                .partitionedBy("day")
                .withOption("table.datalake.enabled", "true"));
        for (String key : List.of("", "05", "0100feffffffffffffffff01")) {
            assertThatThrownBy(() -> state.change(Change.newBuilder()
                            .setEnsurePartitions(EnsurePartitions.newBuilder()
                                    .setTableId(table)
                                    .addKeys(ByteString.fromHex(key)))))
                    .isInstanceOf(FirthException.class);
        }
        Clearing.Builder noValue =
                Clearing.newBuilder().setMatching(Filter.newBuilder().setOp(Filter.Op.LT));
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "LT",
                () -> state.decide(state.begin(table).setClearing(noValue)));
    }

    @Test
    void aRefusalAfterTheDecisionIsNotTakenForOne() {
        Effect halfMade = Effect.of(() -> {
            throw ErrorCode.TABLE_NOT_FOUND.error("Too late.");
        });
        assertThatThrownBy(halfMade::apply).isInstanceOf(IllegalStateException.class);
    }
}
