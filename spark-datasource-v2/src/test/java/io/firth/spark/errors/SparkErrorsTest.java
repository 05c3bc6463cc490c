package io.firth.spark.errors;

import static io.firth.ErrorCode.INVALID_OPTION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.ErrorCode;
import io.firth.FirthException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.nio.channels.ClosedByInterruptException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.spark.SparkThrowable;
import org.apache.spark.SparkThrowableHelper;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.catalyst.trees.CurrentOrigin;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SparkErrorsTest {
    @ParameterizedTest
    @EnumSource
    @SuppressWarnings("deprecation") // Programs still call getErrorClass.
    void everyCodeIsAnErrorOfSparksThatSurvivesTheWayFromATask(ErrorCode code) {
        Throwable thrown = SerializationUtils.roundtrip(SparkErrors.translate(code.error("A <b> ${c} 100%%.")));

        SparkThrowable error = (SparkThrowable) thrown;
        assertThat(thrown).hasMessage("[%s] A <b> ${c} 100%%. SQLSTATE: %s", error.getCondition(), error.getSqlState());
        assertThat(error.getErrorClass()).isEqualTo(error.getCondition());
        assertThat(error.getMessageParameters()).isEqualTo(Map.of("code", code.name(), "message", "A <b> ${c} 100%."));
        assertThat(((FirthException) thrown.getCause()).code()).isEqualTo(code);
        // Spark would wrap an internal one in "Job aborted", which PySpark has no class for.
        assertThat(error.isInternalError()).isFalse();
        if (!error.getCondition().equals("FIRTH_" + code)) {
            assertThat(error.getSqlState()).isEqualTo(SparkThrowableHelper.getSqlState(error.getCondition()));
        }
    }

    @Test
    void theManualListsEveryCodeAsSparkShowsIt() throws IOException {
        List<String> listed = Files.readAllLines(Path.of("../docs/reference/errors.md")).stream()
                .filter(line -> line.matches("\\| `[A-Z_]+`.*"))
                .map(line -> String.join("|", Arrays.copyOfRange(line.split("\\|"), 1, 4)))
                .toList();

        assertThat(listed)
                .containsExactlyInAnyOrderElementsOf(Arrays.stream(ErrorCode.values())
                        .map(SparkErrorsTest::cellsOf)
                        .toList());
    }

    private static String cellsOf(ErrorCode code) {
        Throwable thrown = SparkErrors.translate(code.error("Any."));
        SparkThrowable error = (SparkThrowable) thrown;
        return " `%s`%s | `%s` | %s "
                .formatted(
                        code,
                        error.getCondition().equals("FIRTH_" + code) ? "" : " (`" + error.getCondition() + "`)",
                        thrown.getClass().getSuperclass().getSimpleName(),
                        error.getSqlState());
    }

    @Test
    void aFailureIsFoundInsideWrappersAndTranslatedOnce() {
        FirthException failure = INVALID_OPTION.error("Wrong.");
        Throwable translated = SparkErrors.translate(new CompletionException(failure));

        assertThat(translated.getCause()).isSameAs(failure);
        assertThat(SparkErrors.translate(translated)).isSameAs(translated);
        assertThatThrownBy(() -> SparkErrors.throwIfTranslated(translated)).isSameAs(failure);
    }

    @Test
    void aFileSystemsFailureGetsACode() {
        IOException missing = new FileNotFoundException("part-0");
        assertThat(List.of(missing, new UncheckedIOException(missing)))
                .allSatisfy(thrown -> assertThat(SparkErrors.translate(thrown))
                        .hasMessage("[FIRTH_IO_ERROR] java.io.FileNotFoundException: part-0 SQLSTATE: 58030")
                        .hasRootCause(missing));
    }

    @Test
    void whatSparkMustRecognizeIsLeftAlone() {
        assertThat(List.of(
                        new InterruptedIOException(),
                        new UncheckedIOException(new ClosedByInterruptException()),
                        new UnsupportedOperationException("By this, a function refuses its arguments.")))
                .allSatisfy(thrown -> assertThat(SparkErrors.translate(thrown)).isSameAs(thrown));
    }

    @Test
    void theSqlStateOutlastsTheAnalyzersPositioning() {
        AnalysisException error = (AnalysisException) SparkErrors.translate(ErrorCode.INVALID_SCHEMA.error("Wrong."));
        assertThat(error.withPosition(CurrentOrigin.get()).getSqlState()).isEqualTo("42P16");
    }
}
