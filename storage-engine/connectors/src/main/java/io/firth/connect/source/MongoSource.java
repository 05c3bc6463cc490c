package io.firth.connect.source;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.mongodb.MongoCommandException;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.debezium.connector.mongodb.ResumeTokens;
import io.firth.connect.job.Database;
import io.firth.proto.UpstreamTable;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.bson.BsonDocument;

/** MongoDB, through a change stream. A collection has no schema, so its mirror has each document's id and the document, as Extended JSON. */
final class MongoSource implements Source {
    private static final org.apache.kafka.connect.data.Schema KEY =
            SchemaBuilder.struct().field("_id", SchemaBuilder.string()).build();
    private static final org.apache.kafka.connect.data.Schema ROW = SchemaBuilder.struct()
            .field("_id", SchemaBuilder.string())
            .field("document", SchemaBuilder.string().optional())
            .build();

    /**
     * The engine asks only for changes of documents, and a collection that is renamed and back keeps its identity. So a rename is given as
     * a deletion in the collection that it makes. Its id is an array, which no document's is.
     */
    private static final String RENAMES_AS_DELETIONS = """
            [{$set: {operationType: {$cond: [{$eq: ['$operationType', 'rename']}, 'delete', '$operationType']},
                     ns: {$ifNull: ['$to', '$ns']},
                     documentKey: {$cond: [{$eq: ['$operationType', 'rename']}, {_id: []}, '$documentKey']}}}]""";

    private final Database database;
    private final String connectionString;
    private final MongoClient client;

    MongoSource(Database database) {
        this.database = database;
        connectionString = database.mongoConnectionString();
        client = MongoClients.create(connectionString);
    }

    @Override
    public void checkSettings() {
        try {
            client.getDatabase(defaultSchema()).watch().cursor().close();
        } catch (MongoCommandException e) {
            throw INVALID_ARGUMENT.causedBy(
                    e,
                    "MongoDB gives no change stream. It must run as a replica set (--replSet, then rs.initiate()),"
                            + " and the user needs the role 'read' on the database. %s",
                    e.getErrorMessage());
        }
    }

    @Override
    public List<UpstreamTable> tables(TablePatterns patterns) {
        return client.getDatabase(defaultSchema()).listCollections(BsonDocument.class).into(new ArrayList<>()).stream()
                .filter(collection -> collection.getString("type").getValue().equals("collection"))
                .map(collection -> UpstreamTable.newBuilder()
                        .setSchema(defaultSchema())
                        .setName(collection.getString("name").getValue())
                        .setIdentity(collection
                                .getDocument("info")
                                .getBinary("uuid")
                                .asUuid()
                                .toString())
                        .setProblem(
                                collection.getDocument("options").containsKey("capped")
                                        ? "is capped, and the change stream lacks the documents that leave it"
                                        : "")
                        .build())
                .filter(table -> !table.getName().matches("system\\..*|_firth_fences")
                        && patterns.takes(table.getSchema(), table.getName()))
                .sorted(Comparator.comparing(UpstreamTable::getName))
                .toList();
    }

    @Override
    public String defaultSchema() {
        return database.url().database();
    }

    @Override
    public Map<String, String> engineSettings(List<UpstreamTable> tables, Engine.Purpose purpose) {
        return Map.of(
                "connector.class",
                "io.debezium.connector.mongodb.MongoDbConnector",
                // Or a read could have documents that an election takes back.
                "mongodb.connection.string",
                connectionString + "&readConcernLevel=majority",
                // The engine says that a read is over only by going on to the changes.
                "snapshot.mode",
                purpose == Engine.Purpose.READ ? "initial" : "no_data",
                "capture.scope",
                "database",
                "capture.target",
                defaultSchema(),
                "collection.include.list",
                TablePatterns.exactly(tables),
                "cursor.pipeline",
                RENAMES_AS_DELETIONS,
                "cursor.pipeline.order",
                "user_first");
    }

    @Override
    public boolean endsTransactions() {
        return false;
    }

    /** The time up to which a majority has the changes. */
    @Override
    public BigInteger mark() {
        BsonDocument found = client.getDatabase(defaultSchema())
                .runCommand(
                        BsonDocument.parse(
                                "{find: 'firth', filter: {_id: {$in: []}}, readConcern: {level: 'majority'}}"),
                        BsonDocument.class);
        return BigInteger.valueOf(found.getTimestamp("operationTime").getValue());
    }

    @Override
    public BigInteger place(Map<String, ?> offset) {
        if (!(offset.get("resume_token") instanceof String token)) {
            return BigInteger.ZERO;
        }
        return BigInteger.valueOf(
                ResumeTokens.getTimestamp(ResumeTokens.fromBase64(token)).getValue());
    }

    @Override
    public boolean canResumeFrom(Map<String, ?> offset) {
        return place(offset).signum() > 0;
    }

    @Override
    public Reading beginReading(List<UpstreamTable> tables) {
        return new Reading.From(mark().add(BigInteger.ONE), this);
    }

    /** An update has no document if that has been deleted since. */
    @Override
    public RowChange change(EngineRecord record) {
        String id = ((Struct) record.raw().key()).getString("id");
        if (id.equals("[]")) {
            throw new OutdatedMirror("Another collection was given its name.");
        }
        Object document = ((Struct) record.raw().value()).get("after");
        return new RowChange(
                new Struct(KEY).put("_id", id),
                ROW,
                document == null ? null : new Struct(ROW).put("_id", id).put("document", document),
                Optional.empty());
    }

    @Override
    public void shape(Mirror mirror) {
        mirror.fit(KEY, ROW);
    }
}
