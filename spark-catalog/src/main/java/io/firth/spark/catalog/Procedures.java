package io.firth.spark.catalog;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import io.firth.client.Admin;
import io.firth.client.Connection;
import io.firth.client.TieringResult;
import io.firth.client.rpc.Operations;
import io.firth.lake.plan.NamedLeases;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.view.ViewProcedures;
import io.firth.spec.Option;
import io.firth.spec.Spelling;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TablePath;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.procedures.BoundProcedure;
import org.apache.spark.sql.connector.catalog.procedures.ProcedureParameter;
import org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** What {@code CALL catalog.sys.name(...)} can run. Every argument is a string. One whose name ends in {@code =} is empty by default. */
public final class Procedures {
    private record Procedure(
            String name,
            String description,
            List<String> arguments,
            List<Field> result,
            Function<List<String>, List<Row>> body)
            implements UnboundProcedure, BoundProcedure {
        @Override
        public BoundProcedure bind(StructType given) {
            return this;
        }

        @Override
        public ProcedureParameter[] parameters() {
            return arguments.stream()
                    .map(argument -> argument.endsWith("=")
                            ? ProcedureParameter.in(argument.replace("=", ""), DataTypes.StringType)
                                    .defaultValue("''")
                                    .build()
                            : ProcedureParameter.in(argument, DataTypes.StringType)
                                    .build())
                    .toArray(ProcedureParameter[]::new);
        }

        @Override
        public boolean isDeterministic() {
            return false;
        }

        @Override
        public Iterator<Scan> call(InternalRow input) {
            List<String> values = new ArrayList<>();
            for (String argument : arguments) {
                if (input.isNullAt(values.size())) {
                    throw INVALID_ARGUMENT.error(
                            "The argument '%s' of sys.%s cannot be null.", argument.replace("=", ""), name);
                }
                values.add(input.getUTF8String(values.size()).toString());
            }
            List<Row> rows = body.apply(values);
            return result.isEmpty()
                    ? Collections.emptyIterator()
                    : List.of(ListedTable.scanOf(result, rows)).iterator();
        }
    }

    private static final Option<Duration> LEASE_DURATION = Option.duration("duration", "1ms");

    private final String catalog;
    private final Endpoint endpoint;
    private final Map<String, Procedure> procedures = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

    public Procedures(String catalog, Endpoint endpoint) {
        this.catalog = catalog;
        this.endpoint = endpoint;
        add(
                "tier",
                "Runs a tiering round now, and waits for it.",
                List.of("table"),
                List.of(
                        Field.required("snapshot_id", DataType.BIGINT),
                        Field.required("rows", DataType.BIGINT),
                        Field.required("location", DataType.STRING)),
                arguments -> {
                    TieringResult round = admin().tier(path(arguments.get(0)));
                    CachedQueries.refreshLake(endpoint.cluster().table(path(arguments.get(0))));
                    return List.of(Row.of(round.snapshotId(), round.rows(), round.location()));
                });
        act("expire", "Applies retention now.", List.of("table"), arguments -> {
            admin().expire(path(arguments.get(0)));
            CachedQueries.refresh(endpoint.cluster().table(path(arguments.get(0))));
        });
        act(
                "acquire_lease",
                "Pins a table as it is now, for VERSION AS OF.",
                List.of("table", "name", "duration"),
                arguments -> {
                    NamedLeases.acquire(
                            endpoint.cluster(),
                            endpoint.cluster().table(path(arguments.get(0))),
                            arguments.get(1),
                            LEASE_DURATION.parse(arguments.get(2)),
                            endpoint::hadoop);
                    CachedQueries.refreshLease(arguments.get(1));
                });
        act("release_lease", "Ends a lease.", List.of("name"), arguments -> {
            admin().releaseLease(arguments.get(0));
            CachedQueries.refreshLease(arguments.get(0));
        });
        addOperations();
        ConnectorProcedures.addTo(this, endpoint);
        ViewProcedures.addTo(this, catalog, endpoint);
    }

    private void addOperations() {
        add(
                "rebalance",
                "Starts moving replicas and leaders.",
                List.of("goals"),
                ClusterTables.REBALANCE,
                arguments -> ClusterTables.rebalance(Optional.of(operations().rebalance(arguments.get(0)))));
        add(
                "list_rebalance",
                "Shows the latest rebalance.",
                List.of(),
                ClusterTables.REBALANCE,
                arguments -> ClusterTables.rebalance(operations().latestRebalance()));
        add(
                "cancel_rebalance",
                "Stops the rebalance that is running.",
                List.of(),
                ClusterTables.REBALANCE,
                arguments -> ClusterTables.rebalance(operations().cancelRebalance()));
        List<String> tagging = List.of("ids", "tag");
        act(
                "add_server_tag",
                "Marks servers as going offline.",
                tagging,
                given -> operations().addTag(given.get(0), given.get(1)));
        act(
                "remove_server_tag",
                "Takes that mark off.",
                tagging,
                given -> operations().removeTag(given.get(0), given.get(1)));
        List<String> granting = List.of("principal", "privilege", "scope");
        act(
                "grant",
                "Gives a principal a privilege.",
                granting,
                given -> operations().grant(given.get(0), given.get(1), given.get(2)));
        act(
                "revoke",
                "Takes it back.",
                granting,
                given -> operations().revoke(given.get(0), given.get(1), given.get(2)));
    }

    private Operations operations() {
        return new Operations(endpoint.cluster());
    }

    /** One without a result. */
    public void act(String name, String description, List<String> arguments, Consumer<List<String>> body) {
        add(name, description, arguments, List.of(), given -> {
            body.accept(given);
            return List.of();
        });
    }

    public void add(
            String name,
            String description,
            List<String> arguments,
            List<Field> result,
            Function<List<String>, List<Row>> body) {
        procedures.put(name, new Procedure(name, description, arguments, result, body));
    }

    private Admin admin() {
        return new Connection(endpoint.cluster()).admin();
    }

    /** Takes the catalog's name in front too. */
    public TablePath path(String name) {
        return TablePath.parse(name.strip().replaceFirst("(?i)^`?" + Pattern.quote(catalog) + "`?\\.(?=.*\\.)", ""));
    }

    public Set<String> names() {
        return procedures.keySet();
    }

    public UnboundProcedure load(Identifier name) {
        Procedure procedure = procedures.get(name.name());
        if (procedure == null || !String.join(".", name.namespace()).equalsIgnoreCase("sys")) {
            throw INVALID_ARGUMENT.error(
                    "There is no procedure %s.%s",
                    name, Spelling.hint(name.name(), procedures.keySet(), guess -> catalog + ".sys." + guess));
        }
        return procedure;
    }
}
