package io.firth.node;

import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Random histories on every kind of table. {@code -Dmodel.seeds=5,6 -Dmodel.steps=2000} runs others. */
@Tag("slow")
class ModelTest {
    static Stream<Arguments> runs() {
        return Arrays.stream(System.getProperty("model.seeds", "1").split(","))
                .flatMap(seed -> Stream.of(ModelKinds.values()).map(kinds -> Arguments.of(kinds, Long.valueOf(seed))));
    }

    @ParameterizedTest
    @MethodSource("runs")
    @Timeout(value = 20, unit = TimeUnit.MINUTES)
    void unionReadsMatchTheModel(ModelKinds kinds, long seed) throws IOException {
        try (TestNode node = new TestNode();
                TestNode other = new TestNode()) {
            node.option("log.segment.size", "2kb").start();
            other.start();
            new ModelRun(node, new TestBackups(node, other), kinds, seed).run(Integer.getInteger("model.steps", 200));
        }
    }
}
