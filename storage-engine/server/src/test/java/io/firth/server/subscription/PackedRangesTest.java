package io.firth.server.subscription;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import io.firth.proto.BucketRange;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PackedRangesTest {
    private static final int OFFSETS = 3000;

    private static List<Piece<Sent>> pieces(Sent[] byOffset) {
        List<Piece<Sent>> pieces = new ArrayList<>();
        for (int from = 0, to = 0; from < OFFSETS; from = to) {
            Sent value = byOffset[from];
            while (to < OFFSETS && Objects.equals(byOffset[to], value)) {
                to++;
            }
            if (value != null) {
                pieces.add(new Piece<>(from, to, value));
            }
        }
        return pieces;
    }

    private static BucketRange range(Random random) {
        int from = random.nextInt(OFFSETS);
        return BucketRange.newBuilder()
                .setFrom(from)
                .setTo(Math.min(OFFSETS, from + 1L + random.nextInt(random.nextInt(150) == 0 ? 1000 : 2)))
                .build();
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void itAgreesWithAValueForEachOffsetAndKeepsItsBlocksFull(long seed) {
        Random random = new Random(seed);
        PackedRanges<Sent> ranges = new PackedRanges<>(Sent.CODEC);
        Sent[] model = new Sent[OFFSETS];
        int mostBlocks = 0;
        for (int step = 0; step < 400; step++) {
            List<BucketRange> changed = Stream.generate(() -> range(random))
                    .limit(1L + random.nextInt(40))
                    .toList();
            Sent given = new Sent(Sent.holder("c" + random.nextInt(2)), random.nextInt(2) * 1_800_000_000_000L, 1);
            List<PackedRanges.Change<Sent>> changes = List.of(
                    (old, count) -> given,
                    (old, count) -> null,
                    (old, count) -> old == null ? given : new Sent(old.holder(), old.until(), 1 - old.attempts()));
            PackedRanges.Change<Sent> change = changes.get(random.nextInt(3));
            PackedRanges<Sent> copy = ranges.copy();
            Sent[] before = model.clone();

            ranges.change(changed, change);
            for (BucketRange range : changed) {
                for (int offset = (int) range.getFrom(); offset < range.getTo(); offset++) {
                    model[offset] = change.apply(before[offset], 1);
                }
            }

            List<Piece<Sent>> expected = pieces(model);
            assertThat(ImmutableList.copyOf(ranges.pieces())).isEqualTo(expected);
            assertThat(ImmutableList.copyOf(copy.pieces())).isEqualTo(pieces(before));
            assertThat(ranges.pieceCount()).isEqualTo(expected.size());
            assertThat(ranges.offsetCount())
                    .isEqualTo(expected.stream().mapToLong(Piece::size).sum());
            assertThat(Iterables.limit(
                            ranges.blocks(), Math.max(0, ranges.blocks().size() - 1)))
                    .allMatch(block -> block.pieceCount() >= 64);
            mostBlocks = Math.max(mostBlocks, ranges.blocks().size());
        }
        assertThat(mostBlocks).isGreaterThan(4);
    }
}
