package io.firth.kafka.topic;

import static io.firth.ErrorCode.PERMISSION_DENIED;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.base.Ascii;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.Connection;
import io.firth.client.kafka.TopicLogs;
import io.firth.client.rpc.Cluster;
import io.firth.gateway.backend.Access;
import io.firth.gateway.backend.Backend;
import io.firth.proto.Grant;
import io.firth.proto.TableMeta;
import io.firth.proto.TableView;
import io.firth.server.security.Caller;
import io.firth.spec.TableOptions;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.spec.TopicLog;
import io.firth.spec.Topics;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.stream.Stream;
import org.apache.kafka.common.protocol.Errors;

/**
 * Finds and makes topics for callers. It keeps what it has found for two seconds, so that records need no coordinator.
 * Thread-safe.
 */
public final class TopicDirectory {
    private static final int RECENT_BYTES = 16 << 20;

    /** A dead-letter table has them after those of a record. */
    private static final List<Field> DEAD_LETTER_COLUMNS =
            List.of(Field.of("topic", DataType.STRING), Field.of("error", DataType.STRING));

    private final Backend backend;
    private final Cache<String, Topic> recent = CacheBuilder.newBuilder()
            .maximumWeight(RECENT_BYTES)
            .weigher((String name, Topic topic) -> topic.log().view().getSerializedSize())
            .expireAfterWrite(Duration.ofSeconds(2))
            .build();

    public TopicDirectory(Backend backend) {
        this.backend = backend;
    }

    /** As {@link #latest}, but it may be two seconds old. */
    public Topic recent(Caller caller, Grant.Right right, String name) {
        Topic known = recent.getIfPresent(name);
        return known != null && caller.may(right, known.table()) ? known : latest(caller, right, name);
    }

    public Topic latest(Caller caller, Grant.Right right, String name) {
        return find(caller, right, name)
                .orElseThrow(() -> Errors.UNKNOWN_TOPIC_OR_PARTITION.exception("There is no topic " + name + "."));
    }

    /** A caller that lacks the right does not learn whether the topic is there. */
    Optional<Topic> find(Caller caller, Grant.Right right, String name) {
        checkName(name);
        forget(name);
        Optional<TableSpec> table = TopicLogs.find(backend.cluster(), name);
        List<TablePath> paths = table.map(found -> List.of(found.path())).orElseGet(() -> Topics.tablesFor(name));
        if (paths.stream().noneMatch(path -> caller.may(right, path.database(), path.name()))) {
            throw PERMISSION_DENIED.error(
                    "'%s' needs the %s grant on the table of the topic %s.",
                    caller.name(), Ascii.toLowerCase(right.name()), name);
        }
        return table.map(found -> describe(name, found));
    }

    private static void checkName(String name) {
        if (!Topics.isValidName(name)) {
            throw Errors.INVALID_TOPIC_EXCEPTION.exception(
                    "A topic's name has 1 to 249 letters from a to z, digits, '.', '_' and '-'.");
        }
    }

    private Topic describe(String name, TableSpec table) {
        TableView view = backend.cluster().describe(table.id());
        Topic topic = new Topic(name, backend.cluster().spec(view.getTable()), new TopicLog(view));
        recent.put(name, topic);
        return topic;
    }

    /** For one that has turned out to be out of date. */
    public void forget(String name) {
        recent.invalidate(name);
    }

    /** The tables of those that the caller may read, by the topics' names. */
    SortedMap<String, TableSpec> list(Access access) {
        return TopicLogs.byName(access.tables(""));
    }

    /** With {@code onlyChecks}, it refuses what it would refuse, and makes nothing. */
    TableSpec create(Access access, String name, int partitions, Map<String, String> options, boolean onlyChecks) {
        if (find(access.caller(), Grant.Right.ADMIN, name).isPresent()) {
            throw Errors.TOPIC_ALREADY_EXISTS.exception("Topic '" + name + "' already exists.");
        }
        List<TablePath> paths = Topics.tablesFor(name);
        TablePath path = paths.get(paths.size() - 1);
        if (paths.size() > 1
                && !new Connection(access.cluster()).admin().listDatabases().contains(path.database())) {
            path = paths.get(0);
        }
        TableDefinition definition = TableDefinition.of(Topics.RECORD.toArray(Field[]::new))
                .withOption(TableOptions.BUCKET_NUM.name(), Integer.toString(partitions))
                .withOptions(options);
        if (path.equals(Topics.escaped(name))) {
            definition = definition.withOption(TableOptions.TOPIC.name(), name);
        }
        TableMeta meta = TableRules.toMeta(path, definition);
        access.caller().checkMayCreate(meta);
        return onlyChecks ? new TableSpec(TableRules.check(meta)) : access.createTable(path, definition);
    }

    /**
     * The table for a topic's records that do not fit, if it names one. The caller must be allowed to write it, and to
     * make it if it is not there.
     */
    public Optional<Topic> deadLettersOf(Access access, Topic topic) {
        return topic.table().find(TableOptions.TOPIC_DEAD_LETTERS).map(path -> {
            access.caller().check(Grant.Right.WRITE, path.database(), path.name());

            // No topic has such a name.

            String name = "dead letters in " + path;
            return Optional.ofNullable(recent.getIfPresent(name))
                    .orElseGet(() -> describe(name, deadLetterTable(access, path)));
        });
    }

    private TableSpec deadLetterTable(Access access, TablePath path) {
        TableDefinition definition = TableDefinition.of(
                        Stream.concat(Topics.RECORD.stream(), DEAD_LETTER_COLUMNS.stream())
                                .toArray(Field[]::new))
                .withOption(TableOptions.BUCKET_NUM.name(), "1");
        Cluster cluster = backend.cluster();
        if (cluster.findTable(path).isEmpty()) {
            try {
                access.createTable(path, definition);
            } catch (FirthException e) {
                if (e.code() != ErrorCode.TABLE_EXISTS) {
                    throw e;
                }
            }
        }
        TableSpec table = cluster.table(path);
        if (!Topics.hasRecords(table)
                || table.partitionColumns().length > 0
                || !table.schema()
                        .columns()
                        .subList(Topics.RECORD.size(), table.schema().size())
                        .equals(DEAD_LETTER_COLUMNS)) {
            throw UNSUPPORTED.error(
                    "%s cannot be a dead-letter table. Name one that is not there, and Firth makes it.", path);
        }
        return table;
    }
}
