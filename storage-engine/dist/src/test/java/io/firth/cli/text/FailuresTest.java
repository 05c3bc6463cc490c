package io.firth.cli.text;

import static io.firth.ErrorCode.INVALID_ROW;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class FailuresTest {
    @Test
    void takesFirthsMessageOutOfSparksWrappers() {
        Exception failure = new RuntimeException("[JOB] Job aborted.", INVALID_ROW.error("The key is null."));
        assertThat(Failures.describe(failure)).isEqualTo("The key is null.");
    }

    @Test
    void leavesOutPlansAndStacks() {
        assertThat(Failures.describe(new Exception("[A] No column; line 1 pos 7;\n'Project [x]\n+- Range")))
                .isEqualTo("[A] No column; line 1 pos 7");
        assertThat(Failures.describe(new Exception("Lost task\n\tat a.B.c(B.java:1)")))
                .isEqualTo("Lost task");
    }

    @Test
    void spellsOutControlCharactersFromData() {
        assertThat(Failures.describe(new Exception("Bad " + (char) 0x1b + "[2J")))
                .isEqualTo("Bad \\u001b[2J");
    }
}
