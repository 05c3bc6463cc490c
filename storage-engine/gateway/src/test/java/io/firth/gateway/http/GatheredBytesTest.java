package io.firth.gateway.http;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GatheredBytesTest {
    @ParameterizedTest
    @ValueSource(ints = {1, 64, 1000, 40_000})
    void aBodyIsKeptWholeInFewPiecesWhateverItsChunks(int chunk) {
        byte[] body = new byte[1_000_003];
        new Random(chunk).nextBytes(body);
        GatheredBytes gathered = new GatheredBytes();

        for (int start = 0; start < body.length; start += chunk) {
            gathered.add(ByteBuffer.wrap(body, start, Math.min(chunk, body.length - start)));
        }

        assertThat(gathered.size()).isEqualTo(body.length);
        assertThat(gathered.all().toByteArray()).isEqualTo(body);
        assertThat(gathered.all().asReadOnlyByteBufferList()).hasSizeLessThan(32);
    }
}
