package io.firth.gateway.rest;

import com.google.common.base.Ascii;
import io.firth.gateway.flight.ArrowStreams;
import io.firth.gateway.http.Call;
import io.firth.gateway.read.Page;
import io.firth.spec.Option;
import io.firth.spec.Quantities;
import java.time.Duration;
import java.util.List;

/** The query parameters and headers that several kinds of route take. */
final class Parameters {
    static final Option<Boolean> FORCE = Option.flag("force").byDefault("false");
    static final Option<List<String>> COLUMNS = Option.list("columns");
    static final Option<String> CURSOR = Option.text("cursor");

    static final Option<Long> LIMIT =
            Option.number("limit", 1, Page.MAX_RECORDS).byDefault(Integer.toString(Page.DEFAULT_RECORDS));

    static final Option<Duration> WAIT =
            Option.of("wait", text -> Page.checkWait(Quantities.duration(text))).byDefault("1s");

    private Parameters() {}

    static boolean wantsArrow(Call call) {
        return call.header("Accept").orElse("").contains(ArrowStreams.MEDIA_TYPE);
    }

    static boolean hasType(Call call, String mediaType) {
        return Ascii.toLowerCase(call.header("Content-Type").orElse("")).startsWith(mediaType);
    }
}
