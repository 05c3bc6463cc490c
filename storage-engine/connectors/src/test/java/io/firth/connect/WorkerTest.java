package io.firth.connect;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WorkerTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            postgres      | Cannot connect to postgresql://postgres@db:5432/shop | Cannot connect to postgresql://postgres@db:5432/shop
            no            | Cannot use {database.password=no}                    | Cannot use {database.password=***}
            p w           | Invalid: mongodb://app:p%20w@db/?tls=true            | Invalid: mongodb://app:***@db/?tls=true
            s3cr&t p@ss/? | The value s3cr&t p@ss/? is invalid                   | The value *** is invalid
            ''            | No password= was given                               | No password= was given
            """)
    void aMessageShowsThePasswordNeitherByItsTextNorByAGap(String password, String message, String expected) {
        assertThat(Worker.hidden(password, message)).isEqualTo(expected);
    }
}
