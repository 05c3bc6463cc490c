package io.firth.lake.tiering;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.SocketTimeoutException;
import org.junit.jupiter.api.Test;

class AbandonedLakesTest {
    @Test
    void aLakeThatIsOutOfReachIsNotTakenForOneThatIsHalfDeleted() {
        assertThat(AbandonedLakes.mayPass(new UncheckedIOException(new SocketTimeoutException())))
                .isTrue();
        assertThat(AbandonedLakes.mayPass(new IOException(new FileNotFoundException())))
                .isFalse();
        assertThat(AbandonedLakes.mayPass(new IllegalStateException("a version is missing")))
                .isFalse();
    }
}
