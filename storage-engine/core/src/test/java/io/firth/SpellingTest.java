package io.firth;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.spec.TableOptions;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SpellingTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            bucket.nun            | 'bucket.num'
            bukcet.nmu            | 'bucket.num'
            bucket.number         | 'bucket.num'
            table.bucket.num      | 'bucket.num'
            primary-key           | 'primary.key'
            primaryKey            | 'primary.key'
            PRIMARY_KEYS          | 'primary.key'
            log.ttl               | 'table.log.ttl'
            log.tll               | 'table.log.ttl'
            ttl                   | 'table.log.ttl' or 'table.row.ttl'
            table.datalake.enable | 'table.datalake.enabled'
            field.total.agg       | 'fields.<column>.agg'
            fields.a.b.ag         | 'fields.<column>.agg'
            format                | 'table.datalake.format' or 'table.log.format' or 'table.value.format'
            """)
    void aNearMissGetsAGuess(String typed, String guess) {
        assertThatThrownBy(() -> TableOptions.ALL.named(typed))
                .hasMessage("Unknown option '%s'. Did you mean %s?", typed, guess);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "delta.appendOnly",
                "write.format.default",
                "table.datalake.owner",
                "table.log.size",
                "fields.total.default",
                "table",
                "x",
                "...",
                ""
            })
    void anUnrelatedNameGetsNoGuessAndNoLongList(String typed) {
        assertThatThrownBy(() -> TableOptions.ALL.named(typed)).hasMessage("Unknown option '%s'.", typed);
    }

    @ParameterizedTest
    @ValueSource(strings = {"replaceWhere", "mergeSchema", "startingVersion", "v", "ip"})
    void anUnrelatedNameGetsAShortList(String typed) {
        assertThat(Spelling.hint(typed, List.of("txnAppId", "txnVersion", "k", "id")))
                .isEqualTo(" Valid names: txnAppId, txnVersion, k, id.");
    }

    @Test
    void theNearerOfTwoNearMissesWins() {
        assertThat(Spelling.hint("customer_ids", List.of("customer_no_s", "customer_is", "customerIds")))
                .isEqualTo(" Did you mean 'customerIds'?");
    }

    @Test
    void thereMayBeNothingToSay() {
        assertThat(Spelling.hint("id", List.of())).isEmpty();
        assertThat(Spelling.hint("a.".repeat(1 << 20), List.of("a"))).isEqualTo(" Valid names: a.");
    }
}
