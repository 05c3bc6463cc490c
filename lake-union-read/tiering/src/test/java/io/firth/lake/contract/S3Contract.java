package io.firth.lake.contract;

import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Maps;
import io.firth.lake.format.StoreRequest;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.FaultyFolder;
import io.firth.testing.TestTables;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** All that a format must do, with its lakes on MinIO. */
@Tag("integration")
public interface S3Contract extends LakeFormatContract, CleaningContract, OpenFormatContract, FaultsContract {
    @Override
    default String newLocation() {
        return CLUSTER.newLocationOnS3("s3");
    }

    @Override
    default TableDefinition placed(TableDefinition definition) {
        return definition.options().containsKey("table.datalake.location")
                ? definition
                : definition.withOption("table.datalake.location", CLUSTER.newLocationOnS3("s3a"));
    }

    @Override
    default String locationIn(FaultyFolder folder) {
        String unused = newLocation();
        return folder.locationOnS3();
    }

    private static Map<StoreRequest, Long> requestsOf(Executable work) throws Throwable {
        Map<StoreRequest, Long> sent = new EnumMap<>(Maps.toMap(List.of(StoreRequest.values()), StoreRequest::sent));
        work.execute();
        sent.replaceAll((kind, before) -> kind.sent() - before);
        return sent;
    }

    /** The figures in the manual are the ones that this prints. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void aRoundAndAPlanCostFewRequestsHoweverManyRoundsThereWere(boolean keyed) throws Throwable {
        TablePath path = create(keyed ? TestTables.KEYED : TestTables.LOG.withOption("bucket.key", "id"));
        List<Map<StoreRequest, Long>> rounds = new ArrayList<>();
        List<Map<StoreRequest, Long>> plans = new ArrayList<>();
        for (int round = 0; round < 60; round++) {
            CLUSTER.write(path, rows(90L * round, 90L * round + 100, "a"));
            rounds.add(requestsOf(() -> tier(path)));
            plans.add(requestsOf(() -> CLUSTER.scan(path).plan().close()));
        }
        for (List<Map<StoreRequest, Long>> costs : List.of(rounds, plans)) {
            Map<StoreRequest, Long> late = mean(costs.subList(30, 60));
            System.out.printf(
                    "%s, keyed %s, requests of a %s: %s%n",
                    fixture().kind(), keyed, costs.get(0).get(StoreRequest.PUT) > 0 ? "round" : "plan", late);
            assertThat(sum(late)).isPositive().isLessThan(2 * sum(mean(costs.subList(0, 30))));
        }
    }

    private static Map<StoreRequest, Long> mean(List<Map<StoreRequest, Long>> costs) {
        return Maps.toMap(
                List.of(StoreRequest.values()),
                kind -> Math.round(costs.stream()
                        .mapToLong(cost -> cost.get(kind))
                        .average()
                        .orElseThrow()));
    }

    private static long sum(Map<StoreRequest, Long> cost) {
        return cost.values().stream().mapToLong(Long::longValue).sum();
    }

    @Test
    @Override
    default void isNotHarmedByALocaleWithItsOwnDigits() throws Exception {
        TablePath path = create(true);
        writeAndTier(path, rows(0, 5, "a"));
        try (Place process = new Place("Africa/Cairo", "ar-EG")) {
            assertThatThrownBy(() -> writeAndTier(path, rows(0, 9, "b"))).hasMessageContaining("-Duser.language=en");
        }
        tier(path);
        assertTiered(path, rows(0, 9, "b"));
    }
}
