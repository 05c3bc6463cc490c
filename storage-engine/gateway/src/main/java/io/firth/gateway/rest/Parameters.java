package io.firth.gateway.rest;

import io.firth.gateway.read.Page;
import io.firth.spec.Option;
import io.firth.spec.Quantities;
import java.time.Duration;

/** The query parameters that several kinds of route take. */
final class Parameters {
    static final Option<Boolean> FORCE = Option.flag("force").byDefault("false");

    static final Option<Long> LIMIT =
            Option.number("limit", 1, Page.MAX_RECORDS).byDefault(Integer.toString(Page.DEFAULT_RECORDS));

    static final Option<Duration> WAIT =
            Option.of("wait", text -> Page.checkWait(Quantities.duration(text))).byDefault("1s");

    private Parameters() {}
}
