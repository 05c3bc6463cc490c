package io.firth.gateway.rest;

import static io.firth.gateway.Rest.at;

import com.google.common.base.Strings;
import io.firth.gateway.Rest;
import io.firth.gateway.TestGateway;
import io.firth.testing.TestTables;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MistakesTest {
    private static final TestGateway GATEWAY = TestGateway.shared();

    private final Rest rest = GATEWAY.rest();

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            GET /v1/tabels               |                                      | 404 | openapi.json
            PUT /v1/tables               |                                      | 405 | GET or POST
            GET LOG/tail?limt=1          |                                      | 400 | 'limt'
            GET LOG/tail?limit=0         |                                      | 400 | 1 to 10000
            GET LOG/tail?wait=1h         |                                      | 400 | 20 seconds
            GET LOG/tail?from=yesterday  |                                      | 400 | earliest, latest
            GET LOG/tail?cursor=x        |                                      | 400 | damaged
            GET LOG/tail?shard=999999    |                                      | 400 | no shard
            POST LOG/lookup              | {'id': 1}                            | 400 | no primary.key
            POST LOG/deletes             | {'id': 1}                            | 400 | no primary.key
            POST LOG$changelog/rows      | {'id': 1}                            | 400 | not a table
            POST LOG/rows?columns=id     | {'id': 1, 'v': 'a'}                  | 400 | 'v' is not one of
            POST /v1/tables              | {'name': 't'}                        | 400 | lacks the field 'columns'
            POST /v1/tables              | {'name': 't', 'colums': []}          | 400 | unknown field 'colums'
            POST /v1/tables              | {'name': 't', 'columns': [null]}     | 400 | Field 'columns
            POST /v1/tables              | {'name': 't', 'options': {'a': null}} | 400 | Field 'options
            POST /v1/tables              | {'name': 'a/b', 'options': {'table.value.format': 'raw'}} | 400 | letters, digits
            POST /v1/subscriptions       | [1]                                  | 400 | one JSON object
            POST /v1/subscriptions       |                                      | 400 | one JSON object
            POST /v1/subscriptions       | {'name':                             | 400 | cannot be read as JSON
            """)
    void aMistakeIsNamed(String request, String body, int status, String named) throws Exception {
        rest.send(request.replace("LOG", at(GATEWAY.create(TestTables.LOG))), Strings.nullToEmpty(body))
                .isRefused(status, named);
    }
}
