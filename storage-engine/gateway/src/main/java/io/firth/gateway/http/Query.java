package io.firth.gateway.http;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.collect.Lists;
import io.firth.spec.Option;
import io.firth.spec.OptionSet;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.eclipse.jetty.util.Fields;
import org.eclipse.jetty.util.UrlEncoded;

/** Decodes a URL's query, and the parts of its path. A plus stays one, as in a time's offset. */
final class Query {
    /** {@code ?force} is true. Jetty would make it the same as {@code ?force=}, which is a mistake. */
    private static final Pattern BARE_NAME = Pattern.compile("(?<![^&])[^&=]++(?!=)");

    private Query() {}

    static Map<String, String> parse(String escaped, OptionSet parameters) {
        Fields fields = new Fields(true);
        try {
            UrlEncoded.decodeUtf8To(keepPlus(BARE_NAME.matcher(escaped).replaceAll("$0=true")), fields);
        } catch (IllegalArgumentException e) {
            throw INVALID_ARGUMENT.causedBy(e, "The URL's query must be UTF-8, and a percent sign in it %%25.");
        }
        Map<String, String> given = new HashMap<>();
        for (Fields.Field field : fields) {
            if (!parameters.has(field.getName())) {
                throw INVALID_ARGUMENT.error(
                        "There is no parameter '%s' here. This route takes %s.",
                        field.getName(), Lists.transform(parameters.options(), Option::name));
            }
            if (field.hasMultipleValues()) {
                throw INVALID_ARGUMENT.error("The parameter '%s' is there twice.", field.getName());
            }
            given.put(field.getName(), field.getValue());
        }
        return parameters.check(given);
    }

    static String decodePart(String escaped) {
        try {
            return UrlEncoded.decodeString(keepPlus(escaped));
        } catch (IllegalArgumentException e) {
            throw INVALID_ARGUMENT.causedBy(e, "The URL's path must be UTF-8, and a percent sign in it %%25.");
        }
    }

    private static String keepPlus(String escaped) {
        return escaped.replace("+", "%2B");
    }
}
