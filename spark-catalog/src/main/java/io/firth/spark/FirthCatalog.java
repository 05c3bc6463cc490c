package io.firth.spark;

import io.firth.Internal;
import io.firth.spark.catalog.BaseCatalog;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.session.Endpoints;
import io.firth.spark.session.SupportedSpark;
import java.util.Map;

/** Firth as a Spark catalog. Name it in {@code spark.sql.catalog.NAME}, with the option {@code path} or {@code bootstrap.servers}. */
public final class FirthCatalog extends BaseCatalog {
    @Internal
    @Override
    protected Endpoint connect(Map<String, String> options) {
        SupportedSpark.check();
        return Endpoints.of(Endpoints.OPTIONS.check(options));
    }
}
