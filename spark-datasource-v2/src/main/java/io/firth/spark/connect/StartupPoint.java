package io.firth.spark.connect;

import static io.firth.ErrorCode.INVALID_OPTION;

import com.google.common.math.LongMath;
import com.google.common.primitives.Longs;
import io.firth.spec.Option;
import java.math.RoundingMode;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.unsafe.types.UTF8String;

/** Where the options say that a read of the log starts. */
public record StartupPoint(SparkOptions.StartupMode mode, OptionalLong time, OptionalLong version) {
    public static StartupPoint of(Map<String, String> options, SparkOptions.StartupMode byDefault) {
        Optional<String> version = SparkOptions.STARTING_VERSION.find(options);
        Optional<String> since = SparkOptions.STARTING_TIMESTAMP.find(options);
        if (Stream.of(version, since, SparkOptions.STARTUP_MODE.find(options))
                        .filter(Optional::isPresent)
                        .count()
                > 1) {
            throw INVALID_OPTION.error("Give only one of startingVersion, startingTimestamp and scan.startup.mode.");
        }
        SparkOptions.StartupMode mode = SparkOptions.STARTUP_MODE.find(options).orElse(byDefault);
        boolean byTime = mode == SparkOptions.StartupMode.TIMESTAMP;
        if (!byTime && SparkOptions.STARTUP_TIMESTAMP.find(options).isPresent()) {
            throw INVALID_OPTION.error("scan.startup.timestamp needs scan.startup.mode to be 'timestamp'.");
        }
        if (version.isPresent()) {
            return atVersion(version.get());
        }
        Option<String> time = byTime ? SparkOptions.STARTUP_TIMESTAMP : SparkOptions.STARTING_TIMESTAMP;
        return byTime || since.isPresent()
                ? new StartupPoint(
                        SparkOptions.StartupMode.TIMESTAMP,
                        OptionalLong.of(
                                LongMath.divide(micros(time.name(), time.get(options)), 1000, RoundingMode.CEILING)),
                        OptionalLong.empty())
                : new StartupPoint(mode, OptionalLong.empty(), OptionalLong.empty());
    }

    private static StartupPoint atVersion(String text) {
        if (text.equalsIgnoreCase("latest")) {
            return new StartupPoint(SparkOptions.StartupMode.LATEST, OptionalLong.empty(), OptionalLong.empty());
        }
        return new StartupPoint(
                SparkOptions.StartupMode.EARLIEST,
                OptionalLong.empty(),
                OptionalLong.of(Option.number(SparkOptions.STARTING_VERSION.name(), 0, Long.MAX_VALUE)
                        .parse(text)));
    }

    /** Reads the value of an option that is a time. */
    public static long micros(String option, String text) {
        Long epoch = Longs.tryParse(text);
        if (epoch != null) {
            return LongMath.saturatedMultiply(epoch, 1000);
        }
        scala.Option<Object> micros = DateTimeUtils.stringToTimestamp(UTF8String.fromString(text), Sessions.timeZone());
        if (micros.isEmpty()) {
            throw INVALID_OPTION.error(
                    "Option '%s' is '%s', but must be epoch milliseconds or a date-time such as 2026-01-31 08:00:00.",
                    option, text);
        }
        return (Long) micros.get();
    }
}
