package io.firth.connect.source;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.mongodb.MongoCommandException;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.firth.connect.job.Database;
import io.firth.proto.UpstreamTable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.bson.BsonDocument;

/** MongoDB, through a change stream. A collection has no schema, so its mirror has each document's id and the document, as Extended JSON. */
final class MongoSource implements Source {
    static final org.apache.kafka.connect.data.Schema KEY =
            SchemaBuilder.struct().field("_id", SchemaBuilder.string()).build();
    static final org.apache.kafka.connect.data.Schema ROW = SchemaBuilder.struct()
            .field("_id", SchemaBuilder.string())
            .field("document", SchemaBuilder.string().optional())
            .build();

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
                .filter(table ->
                        !table.getName().startsWith("system.") && patterns.takes(table.getSchema(), table.getName()))
                .sorted(Comparator.comparing(UpstreamTable::getName))
                .toList();
    }

    @Override
    public String defaultSchema() {
        return database.url().database();
    }

    @Override
    public Map<String, String> engineSettings(List<UpstreamTable> tables) {
        return Map.of(
                "connector.class",
                "io.debezium.connector.mongodb.MongoDbConnector",
                "mongodb.connection.string",
                connectionString,
                "capture.scope",
                "database",
                "capture.target",
                defaultSchema(),
                "collection.include.list",
                TablePatterns.exactly(tables));
    }

    @Override
    public boolean endsTransactions() {
        return false;
    }
}
