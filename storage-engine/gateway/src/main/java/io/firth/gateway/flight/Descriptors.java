package io.firth.gateway.flight;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Strings;
import io.firth.FirthException;
import io.firth.gateway.backend.Access;
import io.firth.gateway.json.Documents;
import io.firth.gateway.read.JsonFilters;
import io.firth.lake.plan.ScanRequest;
import io.firth.proto.Grant;
import io.firth.proto.TableMeta;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.TablePath;
import java.io.IOException;
import java.util.List;
import java.util.OptionalLong;
import org.apache.arrow.flight.impl.Flight.FlightDescriptor;
import org.jspecify.annotations.Nullable;

/** What a descriptor asks for. It is a path {@code [database, table]}, or a command in JSON. */
final class Descriptors {
    private static final String LAKE = "$lake";

    record Read(
            @Nullable String table,
            @Nullable List<String> columns,
            @Nullable JsonNode filter,
            @Nullable Boolean lakeOnly,
            @Nullable Long limit) {}

    /** No endpoint gives more rows than the limit. */
    record Source(ScanRequest scan, OptionalLong limit) {}

    record Write(
            @Nullable String table,
            @Nullable Boolean delete,
            @Nullable String idempotencyKey,
            @Nullable Long rows) {}

    /** An empty key is none. {@code rows} is how many the client means to send, if it has said. */
    record Target(
            TableSpec table,
            ChangeType change,
            String idempotencyKey,
            @Nullable Long rows) {}

    private Descriptors() {}

    static FlightDescriptor of(TableMeta table) {
        return FlightDescriptor.newBuilder()
                .setType(FlightDescriptor.DescriptorType.PATH)
                .addPath(table.getDatabase())
                .addPath(table.getName())
                .build();
    }

    static Source source(Access access, FlightDescriptor descriptor) {
        Read command = isCommand(descriptor) ? command(descriptor, Read.class) : new Read(null, null, null, null, null);
        TablePath named = path(descriptor, command.table());
        boolean suffixed = named.name().endsWith(LAKE);
        TablePath path = suffixed
                ? new TablePath(
                        named.database(), named.name().substring(0, named.name().length() - LAKE.length()))
                : named;
        TableSpec table = access.table(Grant.Right.READ, path);
        ScanRequest scan = ScanRequest.everything(table);
        if (command.columns() != null) {
            scan = scan.select(table.resolve("The field 'columns'", command.columns()));
        }
        if (command.filter() != null && !command.filter().isNull()) {
            scan = scan.where(new JsonFilters(table.schema()).bind(command.filter()));
        }
        Long limit = command.limit();
        if (limit != null && limit < 0) {
            throw INVALID_ARGUMENT.error("The field 'limit' cannot be negative.");
        }
        return new Source(
                suffixed || Boolean.TRUE.equals(command.lakeOnly()) ? scan.from(ScanRequest.Base.LAKE_ONLY) : scan,
                limit == null ? OptionalLong.empty() : OptionalLong.of(limit));
    }

    static Target target(Access access, FlightDescriptor descriptor) {
        Write command = isCommand(descriptor) ? command(descriptor, Write.class) : new Write(null, null, null, null);
        return new Target(
                access.table(Grant.Right.WRITE, path(descriptor, command.table())),
                Boolean.TRUE.equals(command.delete()) ? ChangeType.DELETE : ChangeType.INSERT,
                Strings.nullToEmpty(command.idempotencyKey()),
                command.rows());
    }

    private static boolean isCommand(FlightDescriptor descriptor) {
        return descriptor.getType() == FlightDescriptor.DescriptorType.CMD;
    }

    private static <T> T command(FlightDescriptor descriptor, Class<T> type) {
        try {
            return Documents.read(descriptor.getCmd().newInput(), type);
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }

    private static TablePath path(FlightDescriptor descriptor, @Nullable String inCommand) {
        if (isCommand(descriptor)) {
            return TablePath.parse(Documents.required(inCommand, "table"));
        }
        return switch (descriptor.getPathCount()) {
            case 1 -> TablePath.parse(descriptor.getPath(0));
            case 2 -> new TablePath(descriptor.getPath(0), descriptor.getPath(1));
            default -> throw INVALID_ARGUMENT.error("A descriptor's path must be [database, table].");
        };
    }
}
