package io.firth.server.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.commit.Conditions;
import io.firth.proto.CommitRequest;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.Property;
import io.firth.testing.TestTables;
import java.util.List;
import org.junit.jupiter.api.Test;

class CatalogExporterTest {
    private final TestMetadata metadata = new TestMetadata();
    private final long table = metadata.create(TestTables.LOG);

    private long decide(long epoch) {
        CommitRequest.Builder commit = metadata.begin(table).addProperties(Conditions.epoch(table, "query", epoch));
        return metadata.decide(commit).getCommitId();
    }

    private List<Long> epochs() {
        return metadata.export().getTables(0).getPropertiesList().stream()
                .map(Property::getNumber)
                .toList();
    }

    @Test
    void anEpochCountsOnceItsRowsArePublished() {
        List<Long> commits = List.of(decide(0), decide(1), decide(2));
        assertThat(epochs()).isEmpty();
        for (int i = 0; i < commits.size(); i++) {
            metadata.apply(CoordinatorCommand.newBuilder().setPublishedCommit(commits.get(i)));
            assertThat(epochs()).containsExactly((long) i);
            assertThat(metadata.export().getTables(0).getCommit()).isEqualTo(i + 1);
        }
    }
}
